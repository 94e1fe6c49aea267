"""The public Python API."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import fields
from functools import partial
from inspect import signature
from random import Random

import pytest
from support.emitted import TOY, write_toy
from support.sweeps import write_tiny
from support.vectors import vectors

import lwcgen
from lwcgen.generator.options import Options


def test_every_public_name_exists():
    assert all(getattr(lwcgen, name) for name in lwcgen.__all__)
    assert not hasattr(lwcgen, "Options")


def test_generate_has_a_keyword_for_every_option():
    assert {each.name for each in fields(Options)} <= signature(lwcgen.generate).parameters.keys()


@pytest.mark.parametrize(
    "instance", ["speck48_72", pytest.param("ascon_p8", marks=pytest.mark.matrix)]
)
def test_interpreted_and_compiled_ciphers_give_the_known_answers(instance):
    interpreted = lwcgen.load(instance)
    for cipher in (interpreted, interpreted.compile()):
        for key, plain, encrypted in vectors(instance):
            assert cipher.encrypt(key, 3 * plain) == 3 * encrypted
            assert cipher.decrypt(bytearray(key), memoryview(encrypted)) == plain
        assert cipher.encrypt(key, b"") == b""


def test_a_compiled_permutation_takes_an_empty_key(tmp_path):
    text = "cipher swap\nblock x: u8, y: u8\nencrypt { x, y = y, x + y }\n"
    with pytest.warns(UserWarning, match="has no tests"):
        cipher = lwcgen.load(write_toy(tmp_path, text)).compile()
    assert cipher.encrypt(b"", bytes([1, 2])) == bytes([2, 3])
    assert cipher.decrypt(b"", bytes([2, 3])) == bytes([1, 2])


def test_threads_may_share_a_compiled_cipher(tmp_path):
    cipher, data = lwcgen.load(write_toy(tmp_path)).compile(), Random(0).randbytes(1 << 16)
    keys = [bytes([number] * 6) for number in range(8)]
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(lambda key: cipher.encrypt(key, data), keys))
    assert together == [cipher.encrypt(key, data) for key in keys]


def test_a_cipher_without_an_inverse_still_encrypts(tmp_path):
    text = "cipher lossy\nblock x: u8\nkey k: u8\nencrypt { x &= k }\n"
    with pytest.warns(UserWarning, match="has no tests"):
        cipher = lwcgen.load(write_toy(tmp_path, text)).compile()
    assert cipher.encrypt(b"\x0f", b"\x3c") == b"\x0c"
    with pytest.raises(lwcgen.SpecError):
        cipher.decrypt(b"\x0f", b"\x0c")


def test_wrong_arguments_are_refused(tmp_path):
    cipher = lwcgen.load(write_toy(tmp_path))
    with pytest.raises(lwcgen.UsageError, match="takes 6 key bytes, not 5"):
        cipher.encrypt(bytes(5), bytes(4))
    with pytest.raises(lwcgen.UsageError, match="whole blocks of 4 bytes, not 6"):
        cipher.decrypt(bytes(6), bytes(6))
    with pytest.raises(TypeError):
        cipher.encrypt(6, 4)
    with pytest.raises(lwcgen.UsageError, match="--unroll takes"):
        lwcgen.generate(cipher, arch="avr", unroll=True, directory=tmp_path / "out")
    with pytest.raises(lwcgen.SpecError, match=r"toy\.lwc:4:"):
        lwcgen.load(write_toy(tmp_path, TOY.replace("left: u16", "left u16")))


def test_generate_writes_files_and_returns_the_figures(tmp_path):
    directory = tmp_path / "out"
    made = lwcgen.generate(write_toy(tmp_path), arch="msp430", lang="c", directory=directory)
    assert sorted(made.files) == sorted(directory.iterdir())
    assert f"{made.flash_bytes:,} bytes of flash" in (directory / "toy.h").read_text()
    assert made.cycles["encrypt"] > 0
    assert not made.exact


def test_a_folder_is_verified_and_measured_until_it_is_broken(tmp_path):
    made = lwcgen.generate(write_tiny(tmp_path), arch="avr", directory=tmp_path / "out")
    (proof,) = lwcgen.verify_folder(tmp_path / "out")
    assert (proof.prefix, proof.verdict, proof.passed) == ("tiny", "PROVED", True)
    assert str(proof).startswith("tiny: PROVED") and proof.as_document()["proved"]
    measured = lwcgen.bench_folders(tmp_path / "out", scenario=0)
    assert list(measured.results.values()) == [
        lwcgen.Measured(cycles=made.cycles, flash_bytes=made.flash_bytes, ram_bytes=made.ram_bytes)
    ]
    assert measured.ranking(0) == {"tiny": 3}
    assert measured.as_document()["format"] == "lwcgen-bench"

    code = tmp_path / "out" / "tiny.S"
    code.write_text(code.read_text().replace("eor ", "and "))
    (proof,) = lwcgen.verify_folder(tmp_path / "out")
    assert (proof.verdict, proof.passed) == ("COUNTEREXAMPLE", False)
    (error,) = lwcgen.bench_folders(tmp_path / "out", scenario=0).failures.values()
    assert "wrong answer" in error


def test_a_script_without_a_main_guard_explores_and_generates_a_point(tmp_path):
    script = """if True:
        import lwcgen
        cipher = lwcgen.load("tiny.lwc", defines={"TURN": 3})
        (point,) = lwcgen.explore(cipher, arch="avr", profile="size", effort=0).front
        made = lwcgen.generate(cipher, **point.options)
        print(point.command, made.flash_bytes == point.flash_bytes)
    """
    run = partial(subprocess.run, capture_output=True, text=True, timeout=600)
    result = run([sys.executable, "-"], input=script, cwd=write_tiny(tmp_path).parent)
    assert result.stdout == "lwcgen tiny.lwc -D TURN=3 --arch avr --profile size True\n"
