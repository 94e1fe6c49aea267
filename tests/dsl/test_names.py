"""What is visible where, also in code that never runs."""

import pytest
from support.language import HEAD, assert_refused, outcome, spec


@pytest.mark.parametrize(
    ("declarations", "body", "message", "fix"),
    [
        ("param ROUNDS = 1", "x ^= @ROUND", "`ROUND` is not declared", "did you mean `ROUNDS`?"),
        ("param ROUNDS = 1", "x ^= @rounds", "not declared", "did you mean `ROUNDS`?"),
        ("", "x = @revers(x)", "not declared", "did you mean `reverse`?"),
        ("", "if 0 { x ^= @nothing }", "`nothing` is not declared", ""),
        ("", "for i in 0..0 { let @i = 1 }", "`i` is already declared", ""),
        ("fn unused() -> int = @nothing", "", "`nothing` is not declared", ""),
        ("const A = @B\nconst B = 1", "", "used before its declaration on line 6", "move"),
        ("const A = @A", "", "used in its own declaration", ""),
        ("fn f(a: int) -> int = @f(a)", "", "cannot be recursive", "`for`"),
        ("", "if 1 { let t = x }\nx = @t", "the `t` of line 7 is no longer visible", "brace"),
        ("", "let a = [i for i in 0..2]\nx ^= @i", "no longer visible", ""),
        ("", "let @x = 1", "`x` is already declared, on line 3", "another name"),
        ("", "let a, @a = 1, 2", "already declared", ""),
        ("", "for i in 0..2 { for @i in 0..2 {} }", "already declared", ""),
        ("const N = 1\nfn f(@N: int) -> int = N", "", "already declared, on line 5", ""),
        ("fn f() -> u16 = @x", "", "part of the block, which a `fn` cannot see", "argument"),
        ("fn f() -> u16 = @k", "", "part of the key, which a `fn` cannot see", "argument"),
        ("schedule r: u16 { r = k }\nfn f() -> u16 = @r", "", "a round key, which a `fn`", ""),
        ("schedule r: u16 { r = @x }", "", "which a `schedule` cannot see", ""),
        ("", "if 0 { let t: @uint8_t = 1 }", "`uint8_t` is not a type", "did you mean `u8`?"),
        ("", "let t: @u = 1", "not a type", "`u(N)`"),
        ("const C = 1\ninstance a(@C = 2) {}", "", "`C` is not a `param`", ""),
        ("param ROUNDS = 1\ninstance a(@ROUND = 2) {}", "", "not declared", "`ROUNDS`"),
        ("param N = 1\ninstance a(N = 2, @N = 3) {}", "", "sets `N` twice", ""),
    ],
)
def test_refused_names(declarations, body, message, fix):
    assert_refused(spec(body, declarations), message, fix)


@pytest.mark.parametrize(
    ("declarations", "body"),
    [
        ("", "if 1 { let t = 1 }\nlet t = 3\nx = t"),
        ("", "let len = len([1, 2, 3])\nx = len"),
        ("", "if 1 { let len = 0 }\nx = len([1, 2, 3])"),
        ("", "let u = 3\nx = u(16)(u)"),
        ("fn f() -> int = len([0, 0, 0])\nconst len = 9", "x = f()"),
        ("fn reverse(a: int) -> int = a + 1", "x = reverse(2)"),
        ("fn f(x: int, k: int) -> int = x + k", "x = f(1, 2)"),
        ("fn f(N: int) -> int = N\nconst N = 9", "x = f(3)"),
        ("schedule r: u16 { let x = 3; r = x }", "x = r"),
        ("instance t {}\nconst t = 3", "x = t"),
    ],
)
def test_names_that_may_be_used_again(declarations, body):
    assert outcome(body, declarations) == 3


def test_code_that_is_never_reached_is_not_typed():
    declarations = "fn unused(a: u0) -> u8 = a / 0"
    assert outcome("if 0 { k = x[99] + [1] }\nx = 3 if 1 else ~1", declarations) == 3


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("cipher @t\nencrypt {}", "`t` has no `block`"),
        ("cipher @t\nblock x: u8", "`t` has no `encrypt`"),
        ("cipher t\nencrypt {}\n@block x: u8", "`block` must come before `encrypt`"),
        (HEAD + "@cipher u", "`cipher` is already declared, on line 1"),
        (HEAD + "@block z: u8", "`block` is already declared, on line 3"),
        (HEAD + "@byteorder little", "`byteorder` is already declared"),
        (HEAD + "encrypt {}\n@encrypt {}", "`encrypt` is already declared"),
        (spec() + "instance a {}\n@instance a {}", "`instance a` is already declared"),
        (spec() + 'instance a {}\n@test { plain = "", cipher = "" }', "belongs inside one"),
    ],
)
def test_declarations_must_add_up_to_a_cipher(text, message):
    assert_refused(text, message)
