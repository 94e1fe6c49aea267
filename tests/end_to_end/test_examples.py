"""The checked-in examples are what the generator emits today, whatever the hash seed."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLES = sorted((Path(__file__).parents[2] / "emitted").glob("*/*"))


@pytest.mark.parametrize("folder", EXAMPLES, ids=lambda path: f"{path.parent.name}-{path.name}")
def test_example_is_fresh(folder):
    command = [sys.executable, "-m", "lwcgen", "regen", "--check", folder]
    environment = {**os.environ, "PYTHONHASHSEED": str(1 + EXAMPLES.index(folder))}
    result = subprocess.run(command, capture_output=True, text=True, env=environment, timeout=600)
    assert result.returncode == 0, result.stdout + result.stderr


def test_there_are_examples():
    assert EXAMPLES
