import json
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent


@pytest.fixture(scope="session")
def command():
    """The path of the `lazysimple` command, built if need be."""
    built = subprocess.run(
        ["cargo", "build", "--locked", "--message-format=json"], cwd=ROOT, check=True, stdout=subprocess.PIPE
    )
    return next(filter(None, (json.loads(line).get("executable") for line in built.stdout.splitlines())))


@pytest.fixture(scope="session")
def lazysimple(command):
    def run(*arguments, status=0, **options):
        result = subprocess.run([command, *map(str, arguments)], capture_output=True, **options)
        assert result.returncode == status, result.stderr.decode()
        return result

    return run
