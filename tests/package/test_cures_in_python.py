"""Python's messages name keywords, and those give the command's rows."""

import os
import re
import signal
import subprocess
import sys
import time

import lazysimple
import pytest
from test_cures import READING, put_table

pytestmark = pytest.mark.usefixtures("in_scratch")


@pytest.mark.filterwarnings("ignore::lazysimple.LossWarning")
@pytest.mark.parametrize(("cure", "definition", "files", "rows"), READING, ids=[case[0] for case in READING])
def test_a_cure_is_a_keyword_that_works(cure, definition, files, rows):
    put_table(definition, files)
    with pytest.raises(lazysimple.Error) as caught:
        lazysimple.read_table("t", "t.sql")
    assert "--" not in str(caught.value)
    keyword = re.search(r"(?m)^  `([^`]+)` ", str(caught.value))[1]
    table = lazysimple.read_table("t", "t.sql", **eval(f"dict({keyword})"))
    texts = [column.cast("string").to_pylist() for column in table.columns]
    for found, expected in zip(zip(*texts, strict=True), rows, strict=True):
        for text, value in zip(found, expected, strict=True):
            assert text is None if value is None else text.startswith(str(value).replace("T", " "))


@pytest.mark.parametrize("source", ["'pipe'", "sys.stdin.buffer"])
@pytest.mark.parametrize("call", ["read_table({}, 'id int')", "convert({}, 'out.parquet', 'id int')", "read_table({})"])
def test_ctrl_c_ends_a_read_from_an_idle_pipe(source, call):
    os.mkfifo("pipe")
    script = f"import sys, lazysimple; print(flush=True); lazysimple.{call.format(source)}"
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen([sys.executable, "-c", script], **pipes) as child:
        try:
            child.stdout.readline()
            time.sleep(0.3)
            child.send_signal(signal.SIGINT)
            child.wait(20)
        finally:
            child.kill()
        assert b"KeyboardInterrupt" in child.stderr.read()
    assert not os.path.exists("out.parquet")
