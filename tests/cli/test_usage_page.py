"""The examples of docs/usage.md and docs/api.md run, and the pages leave nothing out."""

import argparse
import doctest
import re
import shlex
from dataclasses import fields
from pathlib import Path

from support.emitted import STRICT, run_on_host

from lwcgen.cli import generate, main
from lwcgen.cli.dispatch import COMMANDS
from lwcgen.generator.options import Options
from lwcgen.toolchain import manifest

DOCS = Path(__file__).parents[2] / "docs"
USAGE = (DOCS / "usage.md").read_text(encoding="utf-8")


def test_the_commands_and_the_program_of_the_usage_page_work(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for command in re.findall(r"^\$ lwcgen (.*)", USAGE, re.MULTILINE):
        assert main(shlex.split(command)) == 0, command
    (program,) = re.findall(r"```c\n(.*?)```", USAGE, re.DOTALL)
    folder = tmp_path / "example"
    run_on_host(folder, program, sorted(folder.glob("*.c")), *STRICT)


def test_the_usage_page_names_every_command_option_and_member_of_the_manifest():
    parser = argparse.ArgumentParser()
    generate.add_arguments(parser)
    names = re.findall(r"(?<![\w>])--?[A-Za-z][a-z-]+", parser.format_usage())
    names += [f"lwcgen {command}" for command in COMMANDS]
    records = (manifest.Manifest, manifest.Spec, manifest.Target, manifest.Api, manifest.Predicted)
    names += [f"{each.name}`" for record in records for each in fields(record)]
    assert [name for name in names if f"`{name}" not in USAGE] == []


def test_the_examples_of_the_api_page_work(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    results = doctest.testfile(str(DOCS / "api.md"), module_relative=False)
    assert results.attempted > 0
    assert results.failed == 0
    page = (DOCS / "api.md").read_text(encoding="utf-8")
    assert all(each.name in page for each in fields(Options))
