"""From a spec to a simulator: right answers, in constant time, at the predicted cost."""

import pytest
from support.devices import built, sampled
from support.emitted import write_toy
from support.vectors import INSTANCES, vectors

from lwcgen.bench.harness import running
from lwcgen.bench.subject import BAKED, CORE
from lwcgen.toolchain.platforms import MICROCONTROLLERS

SAMPLE = [
    ("present80", "avr", "speed"),
    ("simon48_72", "msp430", "speed"),
    ("aes128", "cortex-m3", "speed"),
    ("speck32_64", "cortex-m3", "size"),
    ("speck96_96", "cortex-m0", "speed"),
]


def assert_as_predicted(manifest, harness):
    predicted, image = manifest.predicted, harness.simulator.image
    tolerance = 0.02 if manifest.target.arch.startswith("cortex") else 0
    assert predicted.exact
    assert set(harness.calls) == set(predicted.cycles)
    for name, calls in harness.calls.items():
        costs = {(call.cycles, call.stack_bytes) for call in calls}
        assert len(costs) == 1, f"{name} depends on the key or the block"
        ((cycles, stack_bytes),) = costs
        assert predicted.cycles[name] == pytest.approx(cycles, rel=tolerance), name
        assert predicted.stack_bytes[name] == stack_bytes, name
    assert predicted.flash_bytes == image.flash_bytes
    assert predicted.static_ram_bytes == image.static_ram_bytes


@pytest.mark.parametrize(
    ("instance", "arch", "profile"), sampled(SAMPLE, INSTANCES, MICROCONTROLLERS, ("speed", "size"))
)
def test_instance(instance, arch, profile):
    manifest, subject = built(instance, arch, profile=profile)
    with running(subject, subject.link(*CORE)) as harness:
        for vector in vectors(instance):
            harness.check(vector)
        for harness.offset in (1, 2, 3):
            harness.check(vectors(instance)[-harness.offset])
    assert_as_predicted(manifest, harness)
    assert manifest.predicted.static_ram_bytes == 0
    with running(subject, subject.link("selftest")) as harness:
        assert harness.call("selftest").returned == 0


@pytest.mark.parametrize("mcu", ["atmega328p", "atmega32u4", "atmega2560", "attiny85"])
def test_other_avr_parts(tmp_path, mcu):
    manifest, subject = built(write_toy(tmp_path), "avr", mcu=mcu, profile="speed")
    with running(subject, subject.link(*CORE)) as harness:
        for vector in subject.vectors:
            harness.check(vector)
    assert_as_predicted(manifest, harness)


@pytest.mark.parametrize("baked", sampled([(False,)], (False, True)))
def test_avr_tables_and_baked_keys_work_on_both_sides_of_64_kb(baked):
    key = vectors("aes128")[-1].key if baked else None
    _, subject = built("aes128", "avr", profile="speed", key=key)
    roots = [subject.symbols[name] for name in subject.having(*CORE, *BAKED.values())]
    for origin in (0xFD80, 0xFF02, 0x18000):
        with running(subject, subject.objects.link(roots, origin)) as harness:
            harness.check(vectors("aes128")[-1])
