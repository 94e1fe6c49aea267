"""The public Python API."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import fields
from inspect import signature
from random import Random

import pytest
from support.emitted import TOY, write_toy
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
