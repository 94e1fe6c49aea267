"""Places tables and baked keys, each in its own section.

Where a function's data may not straddle a boundary, all that it reads forms a bank: adjacent
sections, of which the first is aligned to a power of two that holds them all. The function refers
to that first one, so the linker keeps it; dropping any other only moves the rest closer.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from lwcgen.dsl.errors import LwcgenError
from lwcgen.generator.machine.ir import BakedKeys, Datum
from lwcgen.generator.variant import BAKED_SYMBOLS


@dataclass(frozen=True, slots=True)
class Placed:
    datum: Datum
    alignment: int
    offset: int  # from the first datum, if the linker keeps them all
    bank: Datum  # the first of its bank


def power_of_two(at_least: int) -> int:
    return 1 << (at_least - 1).bit_length()


def place(needs: Sequence[Mapping[Datum, int]], bank_bytes: int | None) -> list[Placed]:
    """`needs` has, for each function in the order of the API, its data and their alignments."""
    alignments: dict[Datum, int] = {}
    for need in needs:
        for datum, alignment in need.items():
            alignments[datum] = max(alignment, alignments.get(datum, 1))
    banks = _banks(needs) if bank_bytes else [[datum] for datum in alignments]
    for bank in banks:
        bank.sort(key=lambda datum: _rank(datum, alignments[datum]))
        if bank_bytes:
            alignments[bank[0]] = _bank_alignment(bank, alignments, bank_bytes)
    banks.sort(key=lambda bank: (isinstance(bank[0], BakedKeys), -alignments[bank[0]]))
    placed: list[Placed] = []
    end = 0
    for bank in banks:
        for datum in bank:
            placed.append(Placed(datum, alignments[datum], end + -end % alignments[datum], bank[0]))
            end = placed[-1].offset + datum.size
    return placed


def _rank(datum: Datum, alignment: int) -> tuple[bool, int, bool]:
    return isinstance(datum, BakedKeys), -alignment, datum.size % alignment != 0


def _banks(needs: Sequence[Mapping[Datum, int]]) -> list[list[Datum]]:
    banks: list[list[Datum]] = []
    for need in filter(None, needs):
        joined = [bank for bank in banks if any(datum in need for datum in bank)]
        banks = [bank for bank in banks if bank not in joined]
        banks.append(list(dict.fromkeys([*(datum for bank in joined for datum in bank), *need])))
    return banks


def _bank_alignment(bank: list[Datum], alignments: Mapping[Datum, int], bank_bytes: int) -> int:
    end = 0
    for datum in bank:
        end += -end % alignments[datum] + datum.size
    if alignments[bank[-1]] < bank[-1].size:
        end += 1  # it is read through a moving pointer, which must not carry out of the bank
    if end > bank_bytes:
        raise LwcgenError(f"the tables take {end} bytes, and this part can reach {bank_bytes}")
    return max(power_of_two(end), alignments[bank[0]])


def contents(datum: Datum, baked: Mapping[str, bytes]) -> bytes:
    if isinstance(datum, BakedKeys):
        return baked[BAKED_SYMBOLS[datum.role]]
    return b"".join(entry.to_bytes(datum.entry_bytes, "little") for entry in datum.entries)
