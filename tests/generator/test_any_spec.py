"""Any valid spec compiles for every back end. A search fails unless its code matches the spec."""

import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from support.corpus import CORPUS, TOYS
from support.strategies import specs

from lwcgen import dsl
from lwcgen.generator.architectures import ARCHITECTURES
from lwcgen.generator.options import Options
from lwcgen.generator.plan.ir import Buffer, Role
from lwcgen.generator.search import search

BACK_ENDS = [
    (arch.name, lang)
    for arch in ARCHITECTURES.values()
    for lang in arch.languages
    if lang != "verilog"
]
ASSEMBLY = [arch for arch, lang in BACK_ENDS if lang == "asm"]
PROFILES = ("speed", "size", "balanced")


def assert_round_trip(cipher, options):
    variant = search(cipher, options)
    key, plain = bytes(range(7, 7 + cipher.key_bytes)), bytes(range(cipher.block_bytes))
    memory = {
        Buffer.KEY: bytearray(key),
        Buffer.KEYS: bytearray(variant.keys_bytes),
        Buffer.BLOCK: bytearray(plain),
    }
    forwards = (Role.ENCRYPT_SCHEDULE, Role.ENCRYPT) if key else (Role.PERMUTE,)
    backwards = (Role.DECRYPT_SCHEDULE, Role.DECRYPT) if key else (Role.UNPERMUTE,)
    for roles, expected in ((forwards, cipher.encrypt(key, plain)), (backwards, plain)):
        for role in roles:
            variant.library.run(role, {buffer: memory[buffer] for buffer in role.arguments})
        assert memory[Buffer.BLOCK] == expected


@pytest.mark.parametrize(("arch", "lang"), BACK_ENDS)
def test_random_specs(arch, lang):
    # A new S-box would cost a circuit search each time; the planner's own tests cover slicing.
    techniques = st.sampled_from(["words", "tables", "compact"])

    @settings(
        max_examples=6 if lang == "asm" else 3,
        derandomize=True,
        deadline=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    @given(specs(), st.sampled_from(PROFILES), techniques)
    def check(text, profile, technique):
        options = Options(arch, lang=lang, profile=profile, technique=technique, tables="flash")
        assert_round_trip(dsl.loads(text), options)

    check()


@pytest.mark.parametrize("entry", TOYS, ids=lambda entry: entry.name)
def test_awkward_specs(entry):
    turn = TOYS.index(entry)
    options = Options(ASSEMBLY[turn % len(ASSEMBLY)], profile=PROFILES[turn % len(PROFILES)])
    assert_round_trip(entry.load(), options)


@pytest.mark.matrix
@pytest.mark.parametrize("profile", ["speed", "size"])
@pytest.mark.parametrize("arch", [*ASSEMBLY, "portable"])
@pytest.mark.parametrize("entry", CORPUS, ids=lambda entry: entry.name)
def test_the_whole_corpus(entry, arch, profile):
    assert_round_trip(entry.load(), Options(arch, profile=profile))
