"""What was measured of one library, as text, JSON and CSV."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from lwcgen.bench.tables import Cell, text_table

FORMAT = "lwcgen-x86-throughput"
VERSION = 1
USE_CASES = {
    1: "one key, one block",
    2: "one key, 1,000 blocks, parallel",
    3: "one key, 1,000 blocks, serial",
    4: "1,000 keys, one block each",
    5: "1,000 keys, 1,000 blocks each, parallel",
    6: "1,000 keys, 1,000 blocks each, serial",
}


@dataclass(frozen=True, slots=True)
class Throughput:
    """Figures are time-stamp cycles per byte, with the key schedule and the packing."""

    cycles_per_byte: Mapping[str, Mapping[int, float]]  # by direction and use case
    table_model: Mapping[str, float]  # what the model predicts for each direction with tables
    instruction_set: str  # the best that this CPU has
    passes: int

    def as_document(self) -> dict[str, Any]:
        return {
            "format": FORMAT,
            "version": VERSION,
            "instruction_set": self.instruction_set,
            "passes": self.passes,
            "use_cases": [
                {"use_case": number, "title": USE_CASES[number], "cycles_per_byte": figures}
                for number, figures in self._by_use_case().items()
            ],
            "table_model_cycles_per_byte": dict(self.table_model),
        }

    def as_row(self) -> dict[str, float]:
        return {
            f"{direction}_{name}_cycles_per_byte": cycles
            for name, figures in (
                *((f"use_case{number}", each) for number, each in self._by_use_case().items()),
                ("table_model", self.table_model),
            )
            for direction, cycles in figures.items()
        }

    def as_text(self, indent: str) -> str:
        titled = {f"{n}: {USE_CASES[n]}": each for n, each in self._by_use_case().items()}
        if self.table_model:
            titled["predicted for 3 by the table model"] = dict(self.table_model)
        rows: list[list[Cell]] = [
            [title, *map(figures.get, self.cycles_per_byte)] for title, figures in titled.items()
        ]
        table = text_table(("use case, in cycles per byte", *self.cycles_per_byte), rows, indent)
        return (
            f"{table}\n{indent}Time-stamp cycles on this machine ({self.instruction_set}), with "
            f"the key schedule; the best of {self.passes} interleaved passes."
        )

    def _by_use_case(self) -> dict[int, dict[str, float]]:
        directions = self.cycles_per_byte.items()
        figures = {n: {name: each[n] for name, each in directions if n in each} for n in USE_CASES}
        return {number: each for number, each in figures.items() if each}
