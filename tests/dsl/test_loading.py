"""Finding a spec, and reading it however it was saved."""

import pytest

from lwcgen.dsl import SpecError, bundled, load
from lwcgen.dsl.errors import UsageError

TEXT = load("present").source.text + "# Créé à Besançon\n"


@pytest.mark.parametrize(
    "data",
    [
        TEXT.encode("utf-8-sig"),
        TEXT.encode("utf-16"),
        ("\ufeff" + TEXT).encode("utf-16-be"),
        TEXT.replace("\n", "\r\n").encode("utf-16"),
        TEXT.replace("\n", "\r\n").encode(),
        TEXT.replace("\n", "\r").encode(),
    ],
    ids=range(6),
)
def test_encodings_and_newlines_give_the_same_text(tmp_path, data):
    path = tmp_path / "présent ü.lwc"
    path.write_bytes(data)
    assert load(path).source.text == TEXT


@pytest.mark.parametrize(
    "text",
    [
        TEXT.replace("    ", "\t"),
        TEXT.replace(" ", "\u00a0"),
        TEXT[: TEXT.rindex("}") + 1],
        TEXT.replace('= "', "= \u201c").replace('"', "\u201d").replace(", \u201d", ", \u201c"),
        TEXT.replace("5579c138", "5579C138").replace("0xC", "0XC"),
    ],
    ids=["tabs", "no-break spaces", "no final newline", "curly quotes", "upper case"],
)
def test_text_from_other_editors_means_the_same(tmp_path, text):
    assert text != TEXT
    (tmp_path / "p.lwc").write_text(text, encoding="utf-8")
    cipher = load(tmp_path / "p.lwc")
    cipher.check_tests()
    assert [test.cipher for test in cipher.tests] == [test.cipher for test in load("present").tests]


def test_another_encoding_is_named_with_its_place(tmp_path):
    (tmp_path / "p.lwc").write_bytes("cipher t\r\n# Créé".encode("latin-1"))
    with pytest.raises(SpecError, match=r"p.lwc:2:5: error: the byte 0xe9 is not valid UTF-8"):
        load(tmp_path / "p.lwc")


def test_bundled_ciphers_go_by_family_or_instance():
    assert bundled()["present"] == ("present80", "present128")
    assert load("present").instance == "present80"
    assert load("present128").instance == load("present", "present128").instance == "present128"
    assert load("present").source.bundled


def test_a_file_comes_before_a_bundled_name_but_a_folder_does_not(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "speck").mkdir()
    (tmp_path / "simon").write_text("cipher mine; block x: u8; encrypt {}")
    assert (load("speck").name, load("simon").name) == ("speck", "mine")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["presnt"], "no file or bundled cipher `presnt`; did you mean `present`?"),
        (["nowhere/zzz.lwc"], "`lwcgen list` shows the bundled ones"),
        (["."], "is a directory"),
        (["present80", "present128"], "name the cipher, `present`"),
    ],
)
def test_specs_that_are_not_there(arguments, message):
    with pytest.raises(UsageError) as caught:
        load(*arguments)
    assert message in str(caught.value)
