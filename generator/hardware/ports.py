"""The streams that every core has."""

from lwcgen.dsl.errors import UsageError
from lwcgen.generator.options import Options

_DEFAULT_BUS = 32
_WIDEST_BUS = 4096


def bus_width(options: Options) -> int:
    width = options.bus_width or _DEFAULT_BUS
    if width % 8 or width > _WIDEST_BUS:
        raise UsageError(
            f"a bus carries whole bytes: --bus-width takes a multiple of 8 up to {_WIDEST_BUS}, "
            f"not {width}"
        )
    return width


def beats(bits: int, bus_width: int) -> int:
    return -(-bits // bus_width)
