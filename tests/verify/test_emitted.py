"""Proofs of what the generator emits: a sample, and under the matrix mark everything."""

import pytest
from support.emitted import emit

from lwcgen.dsl import bundled
from lwcgen.verify.folder import verify_folder
from lwcgen.verify.proof import Verdict

INSTANCES = [instance for family in bundled().values() for instance in family]
ARCHES = ("avr", "msp430", "cortex-m3", "cortex-m0")


def report_on(folder, spec, **options):
    emit(folder, spec, **options)
    (report,) = verify_folder(folder, options.get("key"))
    return report


@pytest.mark.parametrize(
    ("spec", "options"),
    [
        ("speck64_128", {"arch": "avr", "profile": "speed"}),
        ("aes128", {"arch": "cortex-m3", "technique": "tables", "unroll": 1}),
        ("gift64", {"arch": "msp430", "technique": "sliced", "unroll": 1}),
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
@pytest.mark.parametrize("profile", ["speed", "size"])
@pytest.mark.parametrize("arch", ARCHES)
@pytest.mark.parametrize("instance", INSTANCES)
def test_all_assembly_is_proved(instance, arch, profile, tmp_path):
    report = report_on(tmp_path, instance, arch=arch, profile=profile)
    assert report.verdict is Verdict.PROVED, str(report)


@pytest.mark.matrix
@pytest.mark.parametrize("profile", ["speed", "size"])
@pytest.mark.parametrize("arch", ARCHES)
def test_nine_tenths_of_compiled_c_are_proved_and_none_is_refuted(arch, profile, tmp_path):
    verdicts = {
        name: report_on(tmp_path / name, name, arch=arch, profile=profile, lang="c").verdict
        for name in INSTANCES
    }
    unproved = {
        name: verdict for name, verdict in verdicts.items() if verdict is not Verdict.PROVED
    }
    assert Verdict.COUNTEREXAMPLE not in unproved.values(), unproved
    assert 10 * len(unproved) <= len(INSTANCES), unproved
