"""The tutorial's commands print what it shows.

Its `lwc` listings add up to the spec. A `diff` listing changes that spec until the next one.
"""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

TUTORIAL = Path(__file__).parents[2] / "docs" / "tutorial.md"
LISTINGS = re.findall(r"^```(\w+)\n(.*?)^```", TUTORIAL.read_text(encoding="utf-8"), re.M | re.S)
SPEC = "\n".join(text for language, text in LISTINGS if language == "lwc")


def patched(diff):
    removed, added = (line[1:] for line in diff.splitlines())
    assert SPEC.count(removed) == 1
    return SPEC.replace(removed, added)


def examples():
    spec = SPEC
    for language, text in LISTINGS:
        if language == "diff":
            spec = patched(text)
        elif language == "console":
            for command, output in re.findall(r"^\$ lwcgen (.*)\n((?:[^$].*\n)*)", text, re.M):
                yield pytest.param(spec, command, output, id=command)


@pytest.mark.parametrize(("spec", "command", "output"), list(examples()))
def test_prints_what_the_tutorial_shows(spec, command, output, tmp_path):
    (tmp_path / "midori.lwc").write_text(spec, encoding="utf-8")
    result = subprocess.run(
        [sys.executable, "-m", "lwcgen", *shlex.split(command)],
        cwd=tmp_path,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert result.stdout == output
    assert result.returncode == (0 if spec == SPEC else 1)
