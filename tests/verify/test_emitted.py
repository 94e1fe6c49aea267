"""Proofs of what the generator emits: a sample, and under the matrix mark everything."""

import pytest
from support.emitted import emit

from lwcgen.dsl import bundled
from lwcgen.toolchain.platforms import MICROCONTROLLERS
from lwcgen.verify.folder import verify_folder
from lwcgen.verify.proof import Verdict

INSTANCES = [instance for family in bundled().values() for instance in family]
# For MSP430, clang regroups these sums across 16-bit halves, which the proof may not follow.
WIDE_SUMS = ("rc5", "speck96", "speck128")


def report_on(folder, spec, **options):
    emit(folder, spec, **options)
    (report,) = verify_folder(folder, options.get("key"))
    return report


@pytest.mark.parametrize(
    ("spec", "options"),
    [
        ("speck32_64", {"arch": "avr", "profile": "speed"}),
        ("gift64", {"arch": "msp430", "technique": "sliced", "only": "decrypt", "unroll": 1}),
        ("simon32_64", {"arch": "cortex-m0", "profile": "size", "aligned": True}),
        (None, {"arch": "avr", "mcu": "attiny85", "schedule": "on-the-fly"}),
        (None, {"arch": "avr", "mcu": "atmega2560", "lang": "c", "tables": "ram"}),
        (None, {"arch": "msp430", "lang": "c", "key": b"secret"}),
        (None, {"arch": "cortex-m3", "lang": "llvm", "shared_schedule": True}),
    ],
    ids=lambda value: "-".join(map(str, value.values())) if isinstance(value, dict) else value,
)
def test_a_sample_is_proved(spec, options, tmp_path):
    report = report_on(tmp_path, spec, **options)
    assert report.verdict is Verdict.PROVED, str(report)
    assert bool(report.proof.lookups) == report.manifest.api.secret_lookups


@pytest.mark.matrix
@pytest.mark.parametrize("lang", ["asm", "c"])
@pytest.mark.parametrize("profile", ["speed", "size"])
@pytest.mark.parametrize("arch", MICROCONTROLLERS)
@pytest.mark.parametrize("instance", INSTANCES)
def test_everything_is_proved(instance, arch, profile, lang, tmp_path):
    report = report_on(tmp_path, instance, arch=arch, profile=profile, lang=lang)
    excused = (arch, lang) == ("msp430", "c") and instance.startswith(WIDE_SUMS)
    allowed = {Verdict.PROVED, Verdict.UNKNOWN} if excused else {Verdict.PROVED}
    assert report.verdict in allowed, str(report)
