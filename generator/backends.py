"""Finds the back end that a set of options asks for."""

from typing import Any

from lwcgen.dsl.errors import UsageError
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

# These have no assembly back end, and may run on a core with a data cache.
HOSTED = ("x86-64", "portable")


def language_of(options: Options) -> str:
    return options.lang or ("c" if options.arch in HOSTED else "asm")


def backend_for(options: Options) -> Backend[Any]:
    if options.arch not in LOGIC_STYLES:
        raise UsageError(f"unknown --arch {options.arch}; choose from {', '.join(LOGIC_STYLES)}")
    environment = Environment(
        aligned=options.aligned,
        tables_in_ram=options.tables == "ram",
        baked_keys=options.key is not None,
    )
    language = language_of(options)
    if language == "asm":
        from lwcgen.generator.targets import assembly_backend

        return assembly_backend(options.arch, options.mcu, environment)
    from lwcgen.generator.source import source_backend

    return source_backend(language, options.arch, options.mcu, environment)
