"""`lwcgen regen` on a folder of folders, such as `emitted/`."""

from pathlib import Path

from support.sweeps import write_tiny

from lwcgen.cli import main


def test_a_folder_stands_for_the_emitted_folders_under_it(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    write_tiny(tmp_path)
    assert main(["regen", "--check", "."]) == 2
    for arch in ("avr", "msp430"):
        assert main(["tiny.lwc", "--arch", arch, "--only", "encrypt"]) == 0
    Path("emitted/tiny/msp430-balanced/tiny.h").unlink()
    capsys.readouterr()
    assert main(["regen", "--check", "emitted", "emitted/tiny"]) == 1
    assert capsys.readouterr().out.splitlines() == [
        "emitted/tiny/avr-balanced/tiny: up to date",
        "emitted/tiny/msp430-balanced/tiny: stale: tiny.h",
    ]
