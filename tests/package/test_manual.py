"""Runs the manual's examples that need nothing but the checkout."""

import os
import re
import subprocess
import sys

import pytest
from conftest import ROOT

RUNNERS = {"python": [sys.executable, "-c"], "sh": ["bash", "-ec"]}


@pytest.mark.parametrize(("page", "language"), [("docs/python.md", "python"), ("docs/thrift.md", "sh")])
def test_examples(tmp_path, page, language):
    blocks = re.findall(f"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    assert blocks
    (tmp_path / "testdata").symlink_to(ROOT / "testdata")
    env = os.environ | {"PATH": os.path.dirname(sys.executable) + os.pathsep + os.environ["PATH"]}
    subprocess.run([*RUNNERS[language], "".join(blocks)], cwd=tmp_path, env=env, check=True)
