"""AES-128 in CBC and CTR, with the examples F.2.1 and F.5.1 of NIST SP 800-38A."""

import pytest
from support.devices import built, sampled

from lwcgen.bench import modes
from lwcgen.bench.harness import running
from lwcgen.dsl import load
from lwcgen.toolchain.platforms import ARCHES

KEY = bytes.fromhex("2b7e151628aed2a6abf7158809cf4f3c")
IV = bytes(range(16))
COUNTER = bytes(range(0xF0, 0x100))
PLAIN = bytes.fromhex(
    "6bc1bee22e409f96e93d7e117393172a ae2d8a571e03ac9c9eb76fac45af8e51"
    "30c81c46a35ce411e5fbc1191a0a52ef f69f2445df4f9b17ad2b417be66c3710"
)
CBC = bytes.fromhex(
    "7649abac8119b246cee98e9b12e9197d 5086cb9b507219ee95db113a917678b2"
    "73bed6b8e3c1743b7116e69e22229516 3ff1caa1681fac09120eca307586e1a7"
)
CTR = bytes.fromhex(
    "874d6191b620e3261bef6864990db6ce 9806f66b7970fdff8617187bb9fffdff"
    "5ae4df3edbd5d35e5b4f09020db03eab 1e031dda2fbe03d1792170a0f3009cee"
)


def test_the_benchmarks_reference_modes():
    def encrypt(block):
        return load("aes128").encrypt(KEY, block)

    assert modes.cbc_encrypt(encrypt, PLAIN, IV) == CBC
    assert modes.ctr_xor(encrypt, PLAIN[:50], COUNTER) == CTR[:50]


@pytest.mark.parametrize("arch", sampled([("avr",), ("cortex-m3",)], ARCHES))
def test_emitted_modes(arch):
    _, subject = built("aes128", arch, profile="speed")
    with running(subject, subject.link(*subject.symbols)) as harness:
        for harness.offset in range(4):
            keys, decrypt_keys = harness.expand("encrypt", KEY), harness.expand("decrypt", KEY)
            assert harness.cbc("encrypt", PLAIN, IV, keys) == (CBC, CBC[-16:])
            assert harness.cbc("decrypt", CBC, IV, decrypt_keys) == (PLAIN, CBC[-16:])
            pieces = [PLAIN[:5], b"", PLAIN[5:32], PLAIN[32:]]
            assert harness.ctr(pieces, COUNTER, keys) == CTR
