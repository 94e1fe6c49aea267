"""Proofs of what the generator emits: a sample, and under the matrix mark everything."""

import pytest
from support.emitted import emit

from lwcgen.bench import proofs
from lwcgen.generator.originals import original_files
from lwcgen.toolchain.platforms import MICROCONTROLLERS
from lwcgen.verify.folder import verify_folder
from lwcgen.verify.proof import Verdict


def report_on(folder, spec, **options):
    emit(folder, spec, **options)
    (report,) = verify_folder(folder, options.get("key"), originals=original_files)
    return report


@pytest.mark.parametrize(
    ("spec", "options"),
    [
        ("speck32_64", {"arch": "avr", "profile": "speed"}),
        ("gift64", {"arch": "msp430", "technique": "sliced", "only": "decrypt", "unroll": 1}),
        ("simon32_64", {"arch": "cortex-m0", "profile": "size", "aligned": True}),
        (None, {"arch": "avr", "mcu": "attiny85", "schedule": "on-the-fly"}),
        (None, {"arch": "avr", "mcu": "atmega2560", "lang": "c", "tables": "ram"}),
        (None, {"arch": "avr", "lang": "c", "word_width": 16}),
        (None, {"arch": "avr", "lang": "llvm", "key": b"secret"}),
        (None, {"arch": "cortex-m0", "tables": "flash", "execute_only": True}),
        (None, {"arch": "msp430", "lang": "c", "key": b"secret"}),
        (None, {"arch": "cortex-m3", "lang": "llvm", "shared_schedule": True}),
        (None, {"arch": "cortex-m3", "mcu": "cortex-m4", "lang": "c", "scrub": True}),
        (None, {"arch": "avr", "scrub": True, "reserve": "r2,r9"}),
        pytest.param("rc5_12", {"arch": "rv32", "profile": "size"}, marks=pytest.mark.matrix),
        (None, {"arch": "rv32", "mcu": "rv32ec", "lang": "c", "tables": "flash"}),
    ],
    ids=lambda value: "-".join(map(str, value.values())) if isinstance(value, dict) else value,
)
def test_a_sample_is_proved(spec, options, tmp_path):
    report = report_on(tmp_path, spec, **options)
    assert report.verdict is Verdict.PROVED, str(report)
    assert bool(report.proof.lookups) == report.manifest.api.secret_lookups


@pytest.mark.matrix
def test_the_matrix_command_counts_verdicts_and_keeps_them(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("LWCGEN_CACHE", str(tmp_path))
    words = ["--instance", "speck32_64", "--arch", "avr", "--profile", "speed", "--lang", "asm"]
    ballast = b"x" * (400 << 20)  # which is no part of the prover's memory
    assert proofs.main(words) == 0
    first = capsys.readouterr().out
    total = first.splitlines()[-1].split()
    assert total[:5] == ["asm", "all", "1", "0", "0"]
    assert 20 < int(total[7]) < len(ballast) >> 20
    assert (proofs.main(words), capsys.readouterr().out) == (0, first)
    assert proofs.main([*words, "--timeout", "1e-9"]) == 1
    assert "asm avr speck32_64 speed: UNKNOWN: the limit" in capsys.readouterr().out


@pytest.mark.matrix
@pytest.mark.in_no_share
@pytest.mark.parametrize("lang", ["asm", "c"])
def test_everything_is_proved(lang):
    assert proofs.main(["--lang", lang, "--arch", *MICROCONTROLLERS]) == 0
