"""Finds the back end that a set of options asks for."""

from typing import Any

from lwcgen.generator.architectures import ARCHITECTURES
from lwcgen.generator.backend import Backend, Environment
from lwcgen.generator.options import Options
from lwcgen.generator.synthesis.gates import Style

_THREE_ADDRESS = Style(two_address=False, and_not=True, or_not=True, free_inversions=False)
_TWO_ADDRESS = Style(two_address=True, and_not=False, or_not=False, free_inversions=False)
_WITH_BIT_CLEAR = Style(two_address=True, and_not=True, or_not=False, free_inversions=False)

LOGIC_STYLES = {
    "avr": _TWO_ADDRESS,
    "msp430": _WITH_BIT_CLEAR,
    "cortex-m0": _WITH_BIT_CLEAR,
    "cortex-m3": _THREE_ADDRESS,
    "x86-64": _TWO_ADDRESS,
    "portable": _TWO_ADDRESS,
}

# Code for these may run on a core with a data cache.
CACHED = ("x86-64", "portable")


def backend_for(options: Options) -> Backend[Any]:
    environment = Environment(
        aligned=options.aligned,
        tables_in_ram=options.tables == "ram",
        baked_keys=options.key is not None,
    )
    language = ARCHITECTURES[options.arch].language(options.lang)
    if language == "asm":
        from lwcgen.generator.targets import assembly_backend

        return assembly_backend(options.arch, options.mcu, environment)
    from lwcgen.generator.source import source_backend

    return source_backend(language, options.arch, options.mcu, environment)
