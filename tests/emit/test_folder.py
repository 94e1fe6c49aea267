"""A run replaces the last one with its prefix as a whole, and touches nothing else."""

import os
from pathlib import Path

import pytest
from support.emitted import contents, emit

from lwcgen.dsl.errors import LwcgenError
from lwcgen.toolchain.manifest import digest, read_manifests

C = {"arch": "avr", "lang": "c", "word_width": 8}
LLVM = {**C, "lang": "llvm"}


def test_the_manifest_lists_every_other_file(tmp_path):
    manifest = emit(tmp_path, **C).manifest
    files = contents(tmp_path)
    del files["toy.json"]
    assert manifest.files == {name: digest(data) for name, data in files.items()}
    assert read_manifests(tmp_path) == [manifest]


def test_stale_files_go_and_others_stay(tmp_path):
    emit(tmp_path, **LLVM)
    emit(tmp_path, prefix="toy_core", **C)
    (tmp_path / "toy_main.c").write_text("mine")
    (tmp_path / "toy.ll.bak").write_bytes((tmp_path / "toy.ll").read_bytes())
    before = contents(tmp_path)
    manifest = emit(tmp_path, **C).manifest
    after = contents(tmp_path)
    assert before.keys() - after.keys() == {"toy.ll", "toy.o"}
    assert all(after[name] == before[name] for name in after.keys() - {*manifest.files, "toy.json"})


@pytest.mark.parametrize("name", ["toy.h", "toy_core.c", "toy.json"])
def test_a_file_that_is_not_ours_is_never_overwritten(tmp_path, name):
    (tmp_path / name).write_text("{}")
    with pytest.raises(LwcgenError, match=f"{name} is in the way"):
        emit(tmp_path, **C)
    assert contents(tmp_path) == {name: b"{}"}


@pytest.mark.parametrize("damage", [Path.unlink, lambda path: os.truncate(path, 100)])
def test_a_lost_manifest_is_no_obstacle(tmp_path, damage):
    emit(tmp_path, **C)
    damage(tmp_path / "toy.json")
    manifest = emit(tmp_path, **LLVM).manifest
    assert contents(tmp_path).keys() == {*manifest.files, "toy.json"}


def test_files_that_stay_the_same_are_not_written(tmp_path):
    emit(tmp_path, **C)
    os.utime(tmp_path / "toy.h", (0, 0))
    emit(tmp_path, **C)
    assert (tmp_path / "toy.h").stat().st_mtime == 0


@pytest.mark.parametrize("failure", [OSError(28, "No space left on device"), KeyboardInterrupt()])
@pytest.mark.parametrize("renames", [0, 4, 9])
def test_a_failure_midway_leaves_the_earlier_run(tmp_path, monkeypatch, failure, renames):
    emit(tmp_path, **LLVM)
    before, rename, calls = contents(tmp_path), Path.rename, iter(range(100))

    def failing(source, destination):
        if next(calls) == renames:
            raise failure
        return rename(source, destination)

    monkeypatch.setattr(Path, "rename", failing)
    with pytest.raises((LwcgenError, KeyboardInterrupt)):
        emit(tmp_path, **C)
    assert contents(tmp_path) == before
