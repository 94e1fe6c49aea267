"""The proof that a written `decrypt` undoes `encrypt`."""

from dataclasses import replace

import pytest

from lwcgen.dsl import SpecError, load, loads
from lwcgen.verify.inverse import prove_inverse
from lwcgen.verify.limits import Deadline

FEISTEL = """\
cipher toy
byteorder little
block x: u32, y: u32
key k: u32
fn zero(w: u32) -> u1 {
    for half in [16, 8, 4, 2, 1] {
        w |= w >> half
    }
    return ~w[0]
}
encrypt {
    for r in 0..4 {
        x, y = y + ((x <<< 7) ^ k), x
    }
}
decrypt {
    for r in 0..4 {
        x, y = y, UNDO
    }
}
"""


def with_decrypt(undo):
    return loads(FEISTEL.replace("UNDO", undo), "toy.lwc")


@pytest.mark.parametrize("undo", ["x - ((y <<< 7) ^ k)", "x + (~((y <<< 7) ^ k) + 1)"])
def test_an_inverse_is_proved_however_it_is_phrased(undo):
    assert prove_inverse(with_decrypt(undo), Deadline()) is None


def test_a_slip_that_random_tests_miss_is_refused_with_an_example():
    cipher = with_decrypt("(x - ((y <<< 7) ^ k)) ^ u32(zero(x ^ 0x5EED1234))")
    with pytest.raises(SpecError) as refusal:
        prove_inverse(cipher, Deadline())
    assert str(refusal.value).startswith("toy.lwc:16:1: error: `decrypt` is not the inverse")
    words = refusal.value.message.replace(",", "").split()
    key, plain, encrypted, decrypted = (bytes.fromhex(words[n]) for n in (10, 11, 14, 18))
    assert cipher.encrypt(key, plain) == encrypted
    assert decrypted != plain


@pytest.mark.parametrize("instance", ["aes128", "hight", "present80", "robin", "simon32_64"])
def test_derived_decryption_passes_the_same_proof(instance):
    cipher = load(instance)
    assert prove_inverse(replace(cipher, written_decryption=cipher.decryption), Deadline()) is None
