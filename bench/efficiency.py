"""The metrics that Buhrow et al. use for their speed and energy records on the MSP430."""

from dataclasses import dataclass

from lwcgen.bench.measurement import Measurement


@dataclass(frozen=True, slots=True)
class Supply:
    """An assumed operating point, the same for every device; nothing here is measured."""

    volts: float
    milliamps: float
    megahertz: float

    def __str__(self) -> str:
        return f"{self.volts:g} V, {self.milliamps:g} mA and {self.megahertz:g} MHz"


USUAL_SUPPLY = Supply(3.0, 4.0, 8.0)


@dataclass(frozen=True, slots=True)
class Efficiency:
    """Of encryption, or of decryption where there is nothing else."""

    cycles_per_byte: float
    combined_metric: float  # flash x cycles per byte / block bits
    estimated_microjoules_per_block: float


def efficiency(measurement: Measurement, supply: Supply) -> Efficiency | None:
    functions = measurement.core.functions
    cycles = next(found.cycles for name, found in functions.items() if "schedule" not in name)
    if cycles is None:
        return None
    per_byte = cycles / (measurement.block_bits / 8)
    nanojoules = supply.volts * supply.milliamps * cycles / supply.megahertz
    combined = measurement.core.flash_bytes * per_byte / measurement.block_bits
    return Efficiency(per_byte, combined, nanojoules / 1000)
