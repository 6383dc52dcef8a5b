"""Runs the manual's Python examples."""

import subprocess
import sys

import pytest
from conftest import examples


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_examples(manual_folder, page):
    subprocess.run([sys.executable, "-c", examples(page, "python")], cwd=manual_folder, check=True)
