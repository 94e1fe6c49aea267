"""Prints a processor. The datapath is in the templates, which leave out what is not needed."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from lwcgen.generator.softcore import fields
from lwcgen.generator.softcore.decoder import Decoder
from lwcgen.generator.softcore.parts import Parts, bits_for
from lwcgen.generator.softcore.program import Program
from lwcgen.generator.softcore.rom import Layout, Rom
from lwcgen.generator.softcore.signals import concatenation, part_of
from lwcgen.generator.softcore.steps import Pointer
from lwcgen.templates import render

# Four 6-input LUTs and the multiplexers beside them hold one bit of a bank. Yosys finds that only
# if each bank's output is kept, and the address register has an initial value, which stops it
# from being moved behind the ROM. Otherwise a ROM costs three times as many LUTs.
_BANK_BITS = 6
_ENTRIES_IN_A_LINE = 3
_REMARK_COLUMN = 24


def print_processor(parts: Parts, prefix: str, bus_width: int, banner: Sequence[str]) -> bytes:
    program, pointers = parts.program, _pointer_bits(parts)
    wraps = [step.only_if for step in parts.steps if step.only_if]
    code = Rom(tuple(reversed(range(program.address_bits))), dict(enumerate(program.words)))
    sbox_bits = 8 + parts.controls.get("sbox", 0)
    return render(
        "softcore.v.j2",
        prefix=prefix,
        bus_width=bus_width,
        banner=banner,
        parts=parts,
        uses={each.name for each in (*parts.operations, *parts.effects, *parts.pointers, *wraps)},
        has_long_calls=any(
            step.target is fields.ADDRESS for form in parts.forms for step in form.steps[1:]
        ),
        pointers=pointers,
        decoder=Decoder(parts),
        code_rom=_rom("code", code, 16, "pc"),
        table_roms=_tables("table", parts.tables, "z_copy", pointers.get(Pointer.Z, 0)),
        sbox_roms=_tables("sbox", parts.substitutions, "sbox_address", sbox_bits),
        listing=_listing(program),
        table_contents=[*_contents("table", parts.tables), *_contents("sbox", parts.substitutions)],
        bits_for=bits_for,
        part_of=part_of,
    )


def _pointer_bits(parts: Parts) -> dict[Pointer, int]:
    """How many bits of each are copied. The RAM and the tables ignore the rest."""
    wraps = any(step.only_if for step in parts.steps)
    moving = max(bits_for(parts.ram.size), 8 * wraps)
    widths = {each: moving for each in parts.pointers if each is not Pointer.SP}
    if Pointer.Z in widths:
        widths[Pointer.Z] = max([moving, *(bit + 1 for bit in parts.tables.bits)])
    return widths


def _rom(name: str, rom: Rom, width: int, address: str) -> Iterator[str]:
    """Declares the banks, and the wire `name` for the entry at `address`."""
    banks = sorted({index >> _BANK_BITS for index in rom.entries})
    outer, inner = rom.bits[:-_BANK_BITS], rom.bits[-_BANK_BITS:]
    vector, index = f"[{width - 1}:0]", concatenation(address, inner)
    for bank in banks:
        yield f'(* rom_style = "logic" *) reg {vector} {name}_{bank} [0:{(1 << len(inner)) - 1}];'
        yield f"(* keep *) wire {vector} from_{name}_{bank} = {name}_{bank}[{index}];"
    if not outer:
        yield f"wire {vector} {name} = from_{name}_0;"
        return
    yield from (f"reg {vector} {name};", "always @*", f"    case ({concatenation(address, outer)})")
    for bank in banks:
        label = "default" if bank == banks[-1] else f"{len(outer)}'d{bank}"
        yield f"        {label}: {name} = from_{name}_{bank};"
    yield "    endcase"


def _tables(name: str, layout: Layout, address: str, address_bits: int) -> Iterator[str]:
    """Declares the wire `<name>_entry`."""
    if ignored := [bit for bit in reversed(range(address_bits)) if bit not in layout.bits]:
        yield f"wire unused_by_{name} = ^{concatenation(address, ignored)};"
    for part, rom in layout.roms.items():
        yield from _rom(f"{name}_{part}", rom, 1 if rom is layout.is_split else 8, address)
    entry, split = f"{name}_whole", f"{name}_high ^ {name}_low"
    if layout.high:
        yield "// A page that is the XOR of a table for each nibble is held as those two."
        entry = f"{name}_is_split ? {split} : {entry}" if layout.whole else split
    yield f"wire [7:0] {name}_entry = {entry};"


def _place(name: str, index: int) -> str:
    bank, place = divmod(index, 1 << _BANK_BITS)
    return f"{name}_{bank}[{place:3}]"


def _contents(name: str, layout: Layout) -> Iterator[str]:
    for part, rom in layout.roms.items():
        literal = "1'b{}" if rom is layout.is_split else "8'h{:02x}"
        numbered = enumerate(rom.entries.items())
        for _, row in groupby(numbered, lambda each: each[0] // _ENTRIES_IN_A_LINE):
            yield " ".join(
                f"{_place(f'{name}_{part}', index)} = {literal.format(entry)};"
                for _, (index, entry) in row
            )


def _listing(program: Program) -> Iterator[str]:
    for number, statement in enumerate(program.statements):
        yield from (f"// {label}:" for label in statement.labels)
        yield from (f"//     {note}" for note in statement.notes)
        comment = f"  // {statement.text:{_REMARK_COLUMN}} {statement.remark}".rstrip()
        for address in range(*program.addresses[number : number + 2]):
            yield f"{_place('code', address)} = 16'h{program.words[address]:04x};{comment}"
            comment = ""
