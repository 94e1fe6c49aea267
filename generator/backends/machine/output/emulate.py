"""Runs laid-out code by its opcodes' meanings, and checks that it keeps the calling convention."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from random import Random

from lwcgen.dsl.errors import InternalError
from lwcgen.generator.backends.machine.data import Placed, contents
from lwcgen.generator.backends.machine.ir import (
    LABEL,
    BakedKeys,
    Immediate,
    Instruction,
    Label,
    Line,
    Meaning,
    Reference,
)
from lwcgen.generator.backends.machine.target import Target
from lwcgen.generator.ir.evaluate import Memory
from lwcgen.generator.ir.nodes import BYTE_BUFFERS, Buffer, Function, Role

_BUFFERS = 0x0200
_STACK_TOP = 0x3FF0
_STACK_BYTES = 0x1000
_DATA = 0x4000

_Decoded = tuple[Meaning, tuple[int, ...], tuple[int, ...], tuple[int, ...]]


class Cpu:
    """The state that an opcode's meaning may touch. Code addresses count instructions."""

    def __init__(self) -> None:
        self.carry = self.zero = self.flag = 0  # for the meanings of a CPU that has flags
        self.pc = 0
        self.sp = _STACK_TOP
        self.special: dict[str, int] = {}  # I/O registers
        self.registers: list[int] = []
        self.readable: dict[int, int] = {}  # bytes, by address
        self.writable: set[int] = set()
        self.flash: dict[int, int] = {}

    def load(self, address: int, size: int = 1) -> int:
        if _STACK_TOP - _STACK_BYTES <= address < self.sp:
            raise InternalError("the generated code reads below the stack pointer")
        return _read(self.readable, address, size)

    def load_flash(self, address: int, size: int = 1) -> int:
        """Reads from flash, on a CPU that has a separate address space for it."""
        return _read(self.flash, address, size)

    def store(self, address: int, value: int, size: int = 1) -> None:
        for place in range(address, address + size):
            if place not in self.writable and not self.sp <= place < _STACK_TOP:
                raise InternalError(f"the generated code writes to {place:#x}, which it may not")
            self.readable[place] = value & 0xFF
            value >>= 8

    def push(self, value: int, size: int) -> None:
        self.sp -= size
        self.store(self.sp, value, size)

    def pop(self, size: int) -> int:
        value = self.load(self.sp, size)
        self.sp += size
        return value


def _read(memory: Mapping[int, int], address: int, size: int) -> int:
    try:
        if size == 1:
            return memory[address]
        return int.from_bytes(map(memory.__getitem__, range(address, address + size)), "little")
    except KeyError:
        raise InternalError(f"the generated code reads {address:#x}, out of bounds") from None


class Emulator:
    """Runs the functions of one library."""

    def __init__(self, target: Target, data: Sequence[Placed]) -> None:
        self._target = target
        # The last address that a return can reach, so that no code which fits the CPU lies there.
        address_bits = 8 * target.convention.return_bytes or target.convention.register_bits
        self._caller = (1 << address_bits) - 1
        self._decoded: dict[Role, list[_Decoded]] = {}
        origin = target.bank_bytes  # aligned for any bank, and beyond the reach of a short pointer
        self._addresses = {
            each.datum: (origin if each.bank else _DATA) + each.offset for each in data
        }
        self._data_end = _DATA + max((each.end for each in data if not each.bank), default=0)
        self._tables: dict[int, int] = {}  # bytes, by address
        self._baked_keys: dict[Role, int] = {}  # their addresses
        for datum, start in self._addresses.items():
            if isinstance(datum, BakedKeys):
                self._baked_keys[datum.role] = start
            else:
                self._tables.update(enumerate(contents(datum, {}), start))

    def run(
        self, role: Role, function: Function, lines: Sequence[Line], cycles: int, memory: Memory
    ) -> None:
        """`lines` is the function, followed by all shared code; `cycles` bounds the run."""
        target, convention = self._target, self._target.convention
        random = Random(0)
        cpu = Cpu()
        cpu.registers = [
            random.getrandbits(convention.register_bits) for _ in target.registers.names
        ]
        cpu.special = dict(convention.special)
        for register, number in convention.constants.items():
            cpu.registers[register] = number
        buffers = self._pass_arguments(cpu, role, function, memory)
        before = list(cpu.registers)
        if convention.link is None:
            cpu.push(self._caller, convention.return_bytes)
        else:
            cpu.registers[convention.link] = self._caller
        if role not in self._decoded:
            self._decoded[role] = self._steps(lines)
        self._execute(cpu, self._decoded[role], cycles)
        for register, name in enumerate(target.registers.names):
            kept = target.registers.preserved >> register & 1 or register in convention.constants
            if kept and register != convention.link and cpu.registers[register] != before[register]:
                raise InternalError(f"the generated {role.value} does not preserve {name}")
        if cpu.sp != _STACK_TOP or cpu.special != convention.special:
            raise InternalError(f"the generated {role.value} does not restore the CPU's state")
        for buffer, start in buffers.items():
            memory[buffer][:] = [cpu.readable[start + each] for each in range(len(memory[buffer]))]

    def _pass_arguments(
        self, cpu: Cpu, role: Role, function: Function, memory: Memory
    ) -> dict[Buffer, int]:
        """Fills memory, and returns where each buffer is that the function may write."""
        convention, baked = self._target.convention, self._baked_keys
        cpu.flash = self._tables.copy()
        if self._target.tables_in_ram or not convention.separate_flash:
            cpu.readable = self._tables.copy()
        starts, free, places = {}, _BUFFERS, convention.places(function)
        for buffer, is_written in function.signature:
            data = memory[buffer]
            if buffer is Buffer.KEYS and role in baked:
                start = baked[role]
                space = cpu.flash if convention.separate_flash else cpu.readable
                space.update(enumerate(data, start))
            else:
                if free < _STACK_TOP and free + len(data) >= _STACK_TOP - _STACK_BYTES:
                    free = (self._data_end | 0xFF) + 1  # it would reach into the stack
                start = free + self._target.buffer_skew * (buffer in BYTE_BUFFERS)
                cpu.readable.update(enumerate(data, start))
                free = (start + len(data) | 0xFF) + 0xF9  # so that the next soon crosses a page
            if is_written:
                starts[buffer] = start
                cpu.writable.update(range(start, start + len(data)))
            for index, register in enumerate(places[buffer]):
                bits = convention.register_bits
                cpu.registers[register] = start >> index * bits & (1 << bits) - 1
        return starts

    def _execute(self, cpu: Cpu, steps: list[_Decoded], cycles: int) -> None:
        registers, read = cpu.registers, cpu.registers.__getitem__
        mask, caller = (1 << self._target.convention.register_bits) - 1, self._caller
        for _ in range(2 * cycles):  # some instructions take no time
            meaning, results, operands, immediates = steps[cpu.pc]
            cpu.pc += 1
            if len(operands) == 2 and not immediates:  # the usual cases are spelt out, for speed
                outcome = meaning(cpu, registers[operands[0]], registers[operands[1]])
            elif len(operands) == 1 and not immediates:
                outcome = meaning(cpu, registers[operands[0]])
            elif len(operands) == 1 and len(immediates) == 1:
                outcome = meaning(cpu, registers[operands[0]], immediates[0])
            else:
                outcome = meaning(cpu, *map(read, operands), *immediates)
            if type(outcome) is int:
                registers[results[0]] = outcome & mask
            elif type(outcome) is tuple:
                for register, value in zip(results, outcome, strict=True):
                    registers[register] = value & mask
            if cpu.pc == caller:
                return
        raise InternalError("the generated code runs for longer than predicted")

    def _steps(self, lines: Sequence[Line]) -> list[_Decoded]:
        labels: dict[Immediate, int] = {}
        code: list[Instruction] = []
        for instruction, _, _ in lines:
            if instruction.opcode is LABEL:
                labels[instruction.immediates[0]] = len(code)
            else:
                code.append(instruction)

        def resolve(immediate: Immediate) -> int:
            if isinstance(immediate, Reference):
                assert immediate.datum is not None
                return self._addresses[immediate.datum] + immediate.offset
            return labels[immediate] if isinstance(immediate, Label) else immediate

        return [
            (x.opcode.meaning, x.results, x.operands, tuple(map(resolve, x.immediates)))
            for x in code
        ]
