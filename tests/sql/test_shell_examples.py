"""Runs the manual's shell examples, with a command that has `query`."""

import os
import subprocess

import pytest
from conftest import examples


@pytest.mark.parametrize("page", ["README.md", "docs/command.md", "docs/migrating.md", "docs/thrift.md"])
def test_examples(command, manual_folder, page):
    # The command is built already, so `cargo run` stands for it, and the tests are running.
    script = examples(page, "sh").replace("cargo run --release --", "lazysimple")
    script = "\n".join(line for line in script.splitlines() if not line.startswith(("cargo install", "scripts/test")))
    path = os.path.dirname(command) + os.pathsep + os.environ["PATH"]
    subprocess.run(["bash", "-ec", script], cwd=manual_folder, env=os.environ | {"PATH": path}, check=True)
