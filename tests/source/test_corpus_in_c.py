"""Whole specs as C and LLVM: each passes its self-test, silently and with no run-time library."""

from random import Random

import pytest
from support.corpus import CORPUS
from support.emitted import STRICT, emit

from lwcgen.toolchain.platforms import MICROCONTROLLERS
from lwcgen.toolchain.simulator import Simulator

QUICK = ("toy_one_byte", "toy_words24")
ENTRIES = [
    pytest.param(each, id=each.name, marks=() if each.name in QUICK else pytest.mark.matrix)
    for each in CORPUS
]


@pytest.mark.parametrize("entry", ENTRIES)
def test_a_spec_by_another_author_runs(tmp_path, entry):
    random = Random(entry.name)
    options = {
        "arch": random.choice(("avr", *MICROCONTROLLERS)),
        "lang": random.choice(("c", "c", "llvm")),
        "profile": random.choice(("speed", "size", "balanced")),
        "aligned": random.choice((False, True)),
    }
    if entry.name == "gimli":  # its derived inverse goes bit by bit, and is too large for MSP430
        options["arch"] = "cortex-m3"
    emitted = emit(tmp_path, entry.path, instance=entry.name, **options)
    selftest = emitted.manifest.symbol("selftest")
    image = emitted.objects(random.choice(("-O2", "-Os")), *STRICT).link([selftest])
    assert not [name for name in image.symbols if name.startswith(("mem", "__mspabi", "__aeabi"))]
    with Simulator(image) as cpu:
        assert cpu.call(selftest).returned == 0
