"""The allocation checker and the emulator catch code that has been spoilt."""

import pytest
from support.handmade import add_rotate_xor, random_table, rounds, table_round
from support.plans import random_memory, random_plan

from lwcgen import dsl
from lwcgen.dsl.errors import InternalError
from lwcgen.generator.backends.assembly import assembly_backend
from lwcgen.generator.backends.avr import isa, target
from lwcgen.generator.backends.interface import Environment
from lwcgen.generator.backends.machine.allocation.check import check
from lwcgen.generator.backends.machine.ir import COPY, RELOAD, Instruction
from lwcgen.generator.backends.machine.library import AssemblyLibrary
from lwcgen.generator.ir.nodes import Loop, Role
from lwcgen.generator.ir.traversal import operations
from lwcgen.generator.ir.weights import FASTEST
from lwcgen.generator.options import Options
from lwcgen.generator.search import search


def compiled(function):
    result = assembly_backend("avr", None, Environment()).compile(function, FASTEST)
    check(result.allocation)
    return result


def first(body, opcode):
    return next(each for each in operations(body) if each.opcode is opcode)


def test_the_checker_sees_a_wrong_operand():
    allocation = compiled(rounds(8, 3, 1, add_rotate_xor)).allocation
    addition = first(allocation.body, isa.ADD)
    addition.operands = (addition.operands[0], addition.operands[0])
    with pytest.raises(InternalError, match="a wrong operand"):
        check(allocation)


def test_the_checker_sees_what_goes_wrong_only_in_the_second_pass():
    allocation = compiled(rounds(8, 3, 1, add_rotate_xor)).allocation
    loop = next(each for each in allocation.body if isinstance(each, Loop))
    addition = first(loop.head, isa.ADD)
    loop.tail.append(Instruction(COPY, addition.operands[:1], addition.operands[1:]))
    with pytest.raises(InternalError, match="a wrong operand"):
        check(allocation)


def test_the_checker_sees_a_wrong_slot():
    allocation = compiled(random_plan(1, 8, 40)).allocation
    reload = first(allocation.body, RELOAD)
    reload.immediates = (reload.number + 1,)
    with pytest.raises(InternalError, match="a wrong operand"):
        check(allocation)


def test_the_checker_sees_an_immediate_in_a_lower_register():
    allocation = compiled(rounds(8, 3, 1, add_rotate_xor)).allocation
    first(allocation.body, isa.LDI).results = (2,)
    with pytest.raises(InternalError, match="a register that it cannot take"):
        check(allocation)


@pytest.mark.parametrize(
    ("extra", "complaint"),
    [
        ([Instruction(isa.COM, (28,), (28,))], "does not preserve r28"),
        ([Instruction(isa.COM, (1,), (1,))], "does not preserve r1"),
        ([Instruction(isa.OUT_RAMPZ, (), (1,))], "does not restore the CPU's state"),
        (
            [
                Instruction(isa.CLR, (27,)),
                Instruction(isa.memory_access("st", isa.X, 0), (), (0, 26, 27)),
            ],
            "writes to",
        ),
    ],
)
def test_the_emulator_holds_code_to_the_convention(extra, complaint):
    function = rounds(16, 2, 1, table_round([random_table(0)]))
    spoilt = compiled(function)
    spoilt.body[-1:-1] = extra
    library = AssemblyLibrary(target(None, Environment()), {Role.ENCRYPT: spoilt}, FASTEST)
    with pytest.raises(InternalError, match=complaint):
        library.run(Role.ENCRYPT, random_memory(function))


def test_the_emulator_runs_more_instructions_than_16_bits_can_count():
    function, core = rounds(8, 3, 1, add_rotate_xor), target("atmega2560", Environment())
    results = []
    for padding in (0, 1 << 16):
        padded = assembly_backend("avr", "atmega2560", Environment()).compile(function, FASTEST)
        padded.body[:0] = [Instruction(isa.COM, (0,), (0,)) for _ in range(padding)]
        memory = random_memory(function)
        AssemblyLibrary(core, {Role.ENCRYPT: padded}, FASTEST).run(Role.ENCRYPT, memory)
        results.append(memory)
    assert results[0] == results[1] != random_memory(function)


@pytest.mark.parametrize("arch", ["cortex-m3", pytest.param("msp430", marks=pytest.mark.matrix)])
def test_the_emulator_keeps_a_large_expanded_key_off_the_stack(arch):
    cipher = dsl.load("speck128_128", None, {"ROUNDS": 2100})
    variant = search(cipher, Options(arch, only="encrypt", profile="size"))
    assert variant.keys_bytes == 2100 * 8
