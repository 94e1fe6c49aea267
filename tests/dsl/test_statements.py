"""Variables, places, loops and functions."""

import pytest
from support.language import assert_refused, outcome, spec


@pytest.mark.parametrize("operator", ["^", "&", "|", "+", "-", "<<", ">>", "<<<", ">>>"])
def test_updates_apply_their_operator_to_the_whole_right_side(operator):
    assert outcome(f"x {operator}= 2 + 3") == outcome(f"x = x {operator} 5") != 0x1234


@pytest.mark.parametrize(
    ("body", "value"),
    [
        ("let t: u16 = 5\nx = ~t", 0xFFFA),
        ("let t: u8[2] = [1, 2]\nx = t as u16", 0x0102),
        ("let t: u16\nt[7:0] = y[7:0]\nt[15:8] = t[7:0]\nx = t", 0xCDCD),
        ("let t: u16\nfor i in 0..16 { t[15 - i] = x[i] }\nx = t", 0x2C48),
        ("let t: u8[2][3]\nt[1][2] = 7\nx = u16(t[1][2]) + len(t) + len(t[0])", 12),
        ("let n: int\nn = 4\nx = n", 4),
        ("x[11:4] = 0xFF", 0x1FF4),
        ("x[11:4][0] ^= 1", 0x1224),
        ("x, y = y, x", 0xABCD),
        ("x[15:8], x[7:0] = x[7:0], x[15:8]", 0x3412),
        ("y, x = [x, y]", 0xABCD),
        ("let a, b = x as u8[2]\nx = b ++ a", 0x3412),
        ("let i, a = 0, [1, 2]\ni, a[i] = 1, 9\nx = a[0]", 9),
        ("let a = x as u4[4]\na[[3, 0]] = [7, 8]\nx = a as u16", 0x8237),
        ("let a = x as u4[4]\na[1..4] = a[0..3]\nx = a as u16", 0x1123),
        ("let a = x as u4[4]\na[2..4][0][3:2] = 3\nx = a as u16", 0x12F4),
        ("let a = [[1, 2], [3, 4]]\na[0][0] = 5\nlet b = a[0]\na[0][0] = 6\nx = b[0]", 5),
        ("let a = [1, 2]\nlet b = a\nb[0] = 9\nx = a[0]", 1),
        ("let a = [1, 2]\na[0] = 3\nfor v in a { a[1] = 9; x = v }", 2),
        ("let n = 0\nfor i in reverse(1..4) { n = n * 16 + i }\nx = n", 0x321),
        ("for word in [x, y] { x += word }", 0xD035),
        ("for i in 0..0 { x = 0 }", 0x1234),
        ("if 0 { x = 1 } else if -1 { x = 2 } else if 1 { x = 3 } else { x = 4 }", 2),
        ("if 0 { x = 1 } else { x = 4 }", 4),
    ],
)
def test_statements(body, value):
    assert outcome(body) == value


def test_arguments_are_passed_by_value():
    function = "fn f(a: u16[2]) -> u16 { a[0] = 1; return a[0] }"
    assert outcome("let a = [x, y]\na[1] = 0\nx = f(a) + a[0]", function) == 0x1235


def test_the_types_of_a_function_may_use_its_earlier_parameters():
    function = "fn low(n: int, a: u(2 * n)) -> u(n) = a[n - 1 : 0]"
    assert outcome("x = low(8, x) ++ low(4, y[7:0]) ++ low(4, 0x56)", function) == 0x34D6


@pytest.mark.parametrize(
    ("declarations", "body", "message"),
    [
        ("", "let t: u16\nx = @t", "`t` is read before it is written"),
        ("", "let t: int\n@t += 1", "`t` is read before it is written"),
        ("", "let t: u16\nt[7:0] = 1\nx = @t", "`t[15:8]` is read before"),
        ("", "let t: u16\nt[7:0] = 1\nx[1:0] = @t[8:7]", "`t[8:7]` is read before"),
        ("", "let t: u8[2]\nt[0] = 1\nx = @t as u16", "`t[1]` is read before"),
        ("", "let t: u8[3]\nt[0] = 1\nx = @t[[0, 2]] as u16", "`t[2]` is read before"),
        ("", "let t: u8 = @x", "the value of `t` must be a `u8`, but this is a `u16`"),
        ("", "let n = 0\nn = @x", "the value of `n` must be an `int`"),
        ("", "let a = [0, 0]\na[0] = @x", "the value of `a[0]` must be an `int`"),
        ("", "x = @x as u8[2]", "must be a `u16`, but this is a `u8[2]`"),
        ("", "x[3:0] = @16", "16 does not fit in a `u4`"),
        ("", "@x, x = y, y", "writes `x` twice"),
        ("", "@x[7:0], x[8:7] = 0, 0", "both `x[7:0]` and `x[8:7]`"),
        ("", "let a = [x, y]\n@a, a[1] = a, x", "both `a` and `a[1]`"),
        ("", "let a = [x, y]\n@a[[0, 0]] = a", "writes `a[0]` twice"),
        ("", "x, y = @[x, y, x]", "2 places, but the right side is a `u16[3]`"),
        ("", "x = @x, y", "1 place, but the right side has 2 values"),
        ("", "for i in 0..2 { @i = 0 }", "`i` is the variable of a loop, which is read-only"),
        ("", "@k[0] = 0", "`k` is the original key, which is read-only"),
        ("schedule r: u16 { r = k }", "@r ^= 1", "`r` is a round key, which is read-only"),
        ("param N = 1", "@N = 2", "`N` is a `param`"),
        ("const T = [1]", "@T[0] = 2", "`T` is a `const`"),
        ("", "if @x {}", "a condition must be an `int`"),
        ("fn f(a: u8) -> u8 = a", "x = f(@x)", "`a` of `f` must be a `u8`"),
        ("fn f(a: u16) -> u8 = @a", "x = f(x)", "the result of `f` must be a `u8`"),
        ("fn f(a: u8) -> u8 = a", "x = @f()", "`f` takes 1 argument, but is given 0"),
        ("fn @f(a: u8) -> u8 { a = 1 }", "", "`f` does not end with `return`"),
        ("fn f() -> u8 { if 1 { @return 1 }; return 2 }", "", "only be the last statement"),
    ],
)
def test_refused_statements(declarations, body, message):
    assert_refused(spec(body, declarations), message)
