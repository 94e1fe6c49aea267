"""The examples of docs/language.md do what it says."""

import re
import shlex
from pathlib import Path

import pytest
from support.language import refusal

from lwcgen.cli import main
from lwcgen.dsl import loads

PAGE = (Path(__file__).parents[2] / "docs" / "language.md").read_text(encoding="utf-8")


def examples(kind):
    found = re.findall(rf"^```{kind}\n(.*?)^```", PAGE, re.DOTALL | re.MULTILINE)
    assert found
    return found


def file_name(text):
    return f"{text.split()[1]}.lwc"


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for text in examples("lwc"):
        (tmp_path / file_name(text)).write_text(text)


@pytest.mark.parametrize("name", [file_name(text) for text in examples("lwc")])
def test_whole_specs_pass_their_checks(name, folder, capsys):
    assert (main(["check", name]), capsys.readouterr().err) == (0, "")


def test_commands_print_what_is_shown(folder, capsys):
    (session,) = examples("console")
    for entry in session.split("$ lwcgen ")[1:]:
        command, shown = entry.split("\n", 1)
        assert (main(shlex.split(command)), capsys.readouterr().out) == (0, shown)


def differences(declarations, expression, shown):
    """The XOR of each element with the one that is shown, as a trace has them."""
    xor = f"({expression}) ^ {shown}"
    body = f"for each in {xor if shown.startswith('[') else f'[{xor}]'} {{ b ^= u16(each) }}"
    head = f"cipher t; byteorder big; block b: u16\n{declarations}"
    nodes = loads(f"{head}\nencrypt {{ {body} }}").encryption.nodes[2:-1]
    return {node.operands[1].value for node in nodes}


@pytest.mark.parametrize("example", examples("lwc-values"))
def test_expressions_have_the_values_shown(example):
    declarations, table = example.rsplit("\n\n", 1)
    for line in table.splitlines():
        assert differences(declarations, *line.split(" # ")) == {0}, line


def test_the_error_reads_as_shown():
    (text,), (shown,) = examples("lwc-error"), examples("text")
    assert f"{refusal(text)}\n".replace("t.lwc", file_name(text)) == shown
