"""Installs the package in new environments, outside the checkout."""

import os
import subprocess
import sys

import pyarrow.parquet as pq
import pytest
from conftest import ROOT


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_it_converts_from_python_and_from_the_command(tmp_path, origin):
    def run(*arguments):
        env = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
        subprocess.run(arguments, cwd=tmp_path, env=env, check=True)

    run(sys.executable, "-m", "venv", "env")
    run(
        "env/bin/pip",
        "install",
        "--quiet",
        os.environ["LAZYSIMPLE_WHEEL"] if origin == "wheel" else f"git+{ROOT.as_uri()}",
    )
    source, schema = f"{ROOT}/testdata/orders", f"{ROOT}/testdata/orders.sql"
    run("env/bin/python", "-c", f"import lazysimple; lazysimple.convert({source!r}, 'a.parquet', schema={schema!r})")
    run("env/bin/lazysimple", "convert", source, "b.parquet", "--schema", schema)
    first, second = (pq.read_table(tmp_path / name) for name in ["a.parquet", "b.parquet"])
    assert (
        first == second
        and first["items"][0][0]["sku"].as_py().encode() in (ROOT / "testdata/orders/000000_0").read_bytes()
    )
