"""Input up to each limit is taken, and input past it is refused before the work is done."""

import sys

import pytest
from support.language import outcome, refusal, spec, value_of

from lwcgen.dsl import limits


def chain_of_functions(length, body):
    links = (f"fn f{i + 1}(a: u16) -> u16 = {body.replace('f', f'f{i}')}" for i in range(length))
    return "\n".join(["fn f0(a: u16) -> u16 = a + 1", *links])


def test_the_limits_themselves_are_allowed():
    assert value_of(f"{(1 << 4096) - 1} >> 4095") == 1
    assert value_of("len(0..65536) + len([u4096(0)])") == 65537
    assert outcome("for i in 0..1 << 20 {}") == 0x1234


def test_each_declaration_has_its_own_passes():
    function = "fn f() -> int { for i in 0..600_000 {}; return 1 }"
    assert value_of("A + f()", f"{function}\nconst A = f()") == 2


@pytest.mark.parametrize(
    ("declarations", "body"),
    [
        ("", "x = " + "(" * 2000 + "x + 1" + ")" * 2000),
        ("", "x = x + 1" + " + 0" * 2000),
        ("", "if 0 {}" + " else if 0 {}" * 2000 + " else { x += 1 }"),
        ("", "x = " + "~" * 490 + "(x + 1)"),
        ("", "".join(f"for i{n} in 0..1 {{" for n in range(490)) + "x += 1" + "}" * 490),
        ("fn f(a: u16) -> u16 = a", "x = " + "f(" * 490 + "x + 1" + ")" * 490),
        (chain_of_functions(200, "f(a)"), "x = f200(x)"),
    ],
    ids=range(7),
)
def test_long_and_deep_specs(declarations, body):
    usual = sys.getrecursionlimit()
    assert outcome(body, declarations) == 0x1235
    assert sys.getrecursionlimit() == usual


PASSES = "past the limit of 1048576 loop passes and calls"
NESTING = "nest past the limit of 500"


@pytest.mark.parametrize(
    ("declarations", "body", "message"),
    [
        ("", "for i in 0..(1 << 20) + 1 {}", PASSES),
        ("", "let n = 1 << 100\nfor i in 0..n {}", PASSES),
        ("param N = 2000", "for i in 0..N { for j in reverse(0..N) { x ^= k } }", PASSES),
        ("", "for i in 0..2000 { for j in 0..i {} }", PASSES),
        (chain_of_functions(40, "f(f(a))"), "x = f40(x)", PASSES),
        ("", "x = " + "~" * 5000 + "x", NESTING),
        ("", "let a = " + "[" * 5000 + "1" + "]" * 5000, NESTING),
        ("", "if 1 {" * 2000 + "}" * 2000, NESTING),
        (chain_of_functions(600, "f(a)"), "", NESTING),
        ("const A = " + "9" * 10000, "", "past the limit of 4096 bits"),
        (f"const A = {1 << 4096:#x}", "", "past the limit of 4096 bits"),
        ("", "let a = 3\nfor i in 0..99 { a = a * a }", "past the limit of 4096"),
        ("", "let a: u4097", "a word has 1 to 4096 bits"),
        ("", "let a = u4096(0) ++ x", "a word has 1 to 4096 bits"),
        ("", "let a = 0..65537", "at most 65536 elements"),
        ("", "let a = (0..65536) ++ [0]", "at most 65536 elements"),
        ("", "let a: u8[65536][65536]", "past the limit of 1048576 elements in all"),
        ("", "let a: u8" + "[1]" * 33, "past the limit of 32 dimensions"),
        ("sbox S: u17 -> u1 = []", "", "at most 16 bits"),
        ("", "let a = transpose([u4096(x) for i in 0..4096] ++ [0 for i in 0..9999])", "steps"),
        ("#" * limits.SOURCE_BYTES, "", "past the limit of 1048576 bytes"),
    ],
    ids=range(21),
)
def test_past_a_limit(declarations, body, message):
    assert message in refusal(spec(body, declarations)).message


def test_a_loop_that_never_runs_is_not_counted():
    assert outcome("if 0 { for i in 0..1 << 30 {} }\nfor i in 0..0 { for j in 0..1 / 0 {} }") != 0
