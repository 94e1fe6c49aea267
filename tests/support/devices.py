"""Ciphers, generated and built for a simulated device."""

from itertools import product

import pytest

from lwcgen.bench.emitted import emitted_subject
from lwcgen.bench.generation import generated
from lwcgen.dsl import load
from lwcgen.generator.options import Options
from lwcgen.toolchain.platforms import platform_for


def built(spec, arch, **options):
    """The manifest, and the compiled code as the benchmark sees it."""
    variant = generated(load(spec), Options(arch, **options))
    platform = platform_for(arch, variant.manifest.target.mcu)
    with variant.on_disk() as directory:
        subject = emitted_subject(directory, variant.manifest, platform, options.get("key"))
    return variant.manifest, subject


def sampled(sample, *axes):
    """Every combination as a test case; those outside the sample are left to `make matrix`."""
    cases = list(product(*axes))
    assert set(sample) <= set(cases)
    return [
        pytest.param(*case, marks=() if case in sample else pytest.mark.matrix) for case in cases
    ]
