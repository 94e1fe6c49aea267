"""The checker catches each kind of broken IR, and blames the pass that made it."""

import pytest

from lwcgen.dsl.errors import InternalError
from lwcgen.generator.ir.check import BrokenInvariantError, check
from lwcgen.generator.ir.flat import Constant
from lwcgen.generator.ir.nodes import (
    Address,
    Buffer,
    Carried,
    Fill,
    Function,
    Kind,
    Loop,
    Operation,
    Role,
    Table,
    Value,
)
from lwcgen.generator.passes.manager import Pass

A, B, C, D = map(Value, "abcd")  # only A is defined before each case
TABLE = Table((1, 2, 3, 4), 2)


def op(kind, results, operands, *more, **fields):
    return Operation(kind, tuple(results), tuple(operands), *more, **fields)


def load(value, base=Buffer.BLOCK, offset=0, size=2, strides=()):
    return op(Kind.LOAD, [value], [], address=Address(base, offset, size, strides))


def store(value, base=Buffer.BLOCK, offset=0):
    return op(Kind.STORE, [], [value], address=Address(base, offset, 2))


def function(*body):
    return Function(Role.ENCRYPT, 16, [load(A), *body], scratch_bytes=4)


BROKEN = [
    ("reads a value that is not defined", [store(B)]),
    ("reads a value that is not defined", [store(B), load(B)]),
    ("reads a value that is not defined", [Loop(2, [], [], [op(Kind.NOT, [B], [A])]), store(B)]),
    ("assigns a value for the second time", [load(A)]),
    ("still has a constant operand", [store(Constant(1))]),
    ("wrong number of operands", [op(Kind.XOR, [B], [A])]),
    ("wrong number of operands", [op(Kind.ADD, [B, C], [A, A])]),
    ("wrong number of operands", [op(Kind.SHL, [B], [A, A], 1)]),
    ("wrong number of operands", [op(Kind.ROTL_BY, [B, C, D], [A] * 4)]),
    ("wrong number of operands", [op(Kind.PICK, [B], [A], picks=(Fill.ZERO,))]),
    ("has a wrong table", [op(Kind.LOOKUP, [B], [A])]),
    ("has a wrong table", [op(Kind.NOT, [B], [A]), op(Kind.NOT, [C], [A], table=TABLE)]),
    ("a host that lacks", [op(Kind.LOOKUP, [B], [A], table=Table((1, 2, 3, 5), 1, host=TABLE))]),
    ("fits no limb", [op(Kind.CONST, [B], [], 1 << 16)]),
    ("shifts by nothing", [op(Kind.ROTL, [B], [A], 1), op(Kind.ROTL, [C], [A], 0)]),
    ("by a whole limb", [op(Kind.SHR, [B], [A], 16)]),
    ("picks a bit that", [op(Kind.PICK, [B], [A], picks=((1, 0),) * 16)]),
    ("has no address", [op(Kind.LOAD, [B], [])]),
    ("has a bad size", [load(B, size=4)]),
    ("is misaligned", [load(B, offset=1)]),
    ("is misaligned", [Loop(2, [], [load(B, strides=(1,))], [])]),
    ("one stride for each loop", [Loop(2, [], [load(B)], [])]),
    ("another stride", [Loop(2, [], [load(B, strides=(2,)), load(C, strides=(4,))], [])]),
    ("a buffer that the function does not take", [load(B, Buffer.KEY)]),
    ("read-only", [store(A, Buffer.KEYS)]),
    ("read-only", [store(A, TABLE)]),
    ("outside its memory", [store(A, Buffer.SCRATCH, 4)]),
    ("outside its memory", [Loop(5, [], [load(B, TABLE, strides=(2,))], [])]),
    ("outside its memory", [Loop(2, [], [load(B, strides=(-2,))], [])]),
    ("fewer than two passes", [Loop(1, [], [], [])]),
    ("a loop variable reads a value that is not defined", [Loop(2, [Carried(B, C, B)], [], [])]),
    ("a loop variable reads a value that is not defined", [Loop(2, [Carried(B, A, C)], [], [])]),
    ("a loop variable assigns a value for the second", [Loop(2, [Carried(A, A, A)], [], [])]),
]


@pytest.mark.parametrize(("complaint", "body"), BROKEN, ids=[each[0] for each in BROKEN])
def test_a_broken_invariant_is_blamed_on_its_pass(complaint, body):
    faulty = Pass("faulty", lambda _: function(*body), "Breaks the IR.")
    with pytest.raises(InternalError, match=f"the pass `faulty` broke the IR: .*{complaint}"):
        faulty(function())


def test_the_error_quotes_the_statement():
    with pytest.raises(BrokenInvariantError, match=r"`store b#0 block16\[0\]` reads"):
        check(function(store(B)), constants_defined=True)


def test_constants_are_operands_until_the_pass_that_defines_them():
    plan = function(store(Constant(1)))
    assert Pass("simplify", lambda same: same, "")(plan) is plan
    with pytest.raises(InternalError, match=r"`define-constants` .* constant operand"):
        Pass("define-constants", lambda same: same, "")(plan)


def test_a_tail_runs_once_less_than_its_head():
    plan = function(Loop(5, [], [], [load(B, TABLE, strides=(2,))]))
    assert Pass("sound", lambda same: same, "")(plan) is plan
