"""Comments, the ends of statements, literals, and the advice for syntax errors."""

import pytest
from support.language import HEAD, assert_refused, outcome, refusal, spec, value_of

from lwcgen.dsl import loads


@pytest.mark.parametrize(
    "body",
    [
        "x ^= 1; x ^= 2",
        ";; x ^= 1;\n\n; x ^= 2;",
        'x ^= 1  # { ( " // é\nx ^= 2',
        "x = x ^\n  3",
        "x =\n  x ^ 3",
        "x ^= (1\n  + 2)",
        "x ^= [1,\n  3\n][\n1\n]",
        "x ^= 1 if 0\n  else 3",
        "if 0 { x ^= 1 }\n# why not\n\nelse { x ^= 3 }",
        "for i in [1, 2,]\n{\n  x ^= i\n}",
        "x, y = x ^ 3,\n  y",
        "x ^= u16(3,)",
        "let key, round, test, cipher, block, to, int = [1, 2, 0, 0, 0, 0, 0]\nx ^= key + round",
        "let format, index, note, iffy, _0 = [3, 0, 0, 0, 0]\nx ^= format",
    ],
)
def test_layouts_of_the_same_statements(body):
    assert outcome(body, x=0) == 3


def test_keywords_of_declarations_are_good_names():
    text = "cipher cipher; block block: u8; key key: u8; encrypt { block ^= key }"
    assert loads(text).encrypt(b"\1", b"\3") == b"\2"


def test_bracketed_lists_in_declarations_may_end_with_a_comma():
    declarations = "param N = 1\nfn f(a: int, b: int,) -> int = a + b\ninstance i(N = 2,) {}"
    assert value_of("f(N, 1,)", declarations) == 3


@pytest.mark.parametrize(
    ("literal", "value"),
    [("0", 0), ("1_000", 1000), ("0xfF", 255), ("0XFF_00", 0xFF00), ("0b10_01", 9), ("0x007", 7)],
)
def test_integers(literal, value):
    assert value_of(literal) == value


@pytest.mark.parametrize(
    ("body", "message", "fix"),
    [
        ("x ^= @0x1Bu", "takes no suffix such as the `u` of `0x1Bu`", "write `0x1B`"),
        ("x ^= @5ULL", "takes no suffix", "write `5`"),
        ("x ^= @017", "no leading zeros", "write `17`"),
        ("x ^= @1B", "`1B` is not a number", "write `0x1B`"),
        ("x ^= @0b12", "`0b12` is not a number", "0b11011"),
        ("x ^= k @// it's (not) ours", "`//` is not part", "starts with `#`"),
        ("@/* a */", "`/*` is not part", "starts with `#`"),
        ("if 1 @&& 2 {}", "`&&` is not part", "write `and`"),
        ("if @!1 {}", "unexpected `!`", "write `not`"),
        ("x = 1 @? x : y", "unexpected `?`", "a if condition else b"),
        ("let t = @{1, 2}", "square brackets, not braces", "[1, 2, 3]"),
        ("let t = [1 @2]", "expected `]` or `,`, but found `2`", "commas"),
        ("x = x\n@^ y", "expected a statement, but found `^`", "end the line before"),
        ("x ^= y @y ^= x", "expected the end of the line", ""),
        ("for @(i = 0; i < 3; i += 1) {}", "expected a name", "for i in 0..n"),
        ("while @1 {}", "but found `1`", "the only loop"),
        ("if 1 {} @elif 2 {}", "but found `elif`", "else if"),
        ("if 1 @= 2 {}", "expected `{`", "=="),
        ("u16 @t = x", "but found `t`", "with `let`"),
        ("f(x)@\n", "found the end of the line", "assign its result"),
        ("let @in = 1", "`in` is a reserved word", "another name"),
        ("let @é = 1", "U+00E9 LATIN SMALL LETTER E WITH ACUTE", "ASCII"),
        ("x = x @\u2295 y", "U+2295 CIRCLED PLUS", "write `^`"),
        ("x = x @\u2013 y", "U+2013 EN DASH", "write `-`"),
        ("x = x @\0", "unexpected character (U+0000)", ""),
        ("x = x + y @^ k", "`+` and `^` need parentheses", "`(a + b) ^ c`"),
        ("x = x <<< 1 @+ 2", "`<<<` and `+` need parentheses", ""),
        ("x = x << 1 @>> 2", "`<<` and `>>` need parentheses", ""),
        ("if 1 < 2 @< 3 {}", "cannot be chained", "`a < b and b < c`"),
        ("@x ++ y = y ++ x", "only a variable", "`a, b = ...`"),
        ("let @t", "`t` needs a value or a type", "let t: u8"),
        ("@return x", "only be the last statement of a `fn`", ""),
        ("    for i in 0..3 @{\n        x ^= k", "this `{` is never closed", "add the `}`"),
        ("x ^= @(k\ny ^= x", "this `(` is never closed", "add the `)`"),
        ("x ^= k@)", "this `)` closes nothing", "remove it"),
    ],
)
def test_syntax_errors_in_statements(body, message, fix):
    assert_refused(spec(body), message, fix)


@pytest.mark.parametrize(
    ("text", "message", "fix"),
    [
        ("@", "a spec starts with `cipher NAME`", "cipher mine"),
        ("@block x: u8", "a spec starts with `cipher NAME`", ""),
        (HEAD + "@encrpyt {}", "expected a declaration", "did you mean `encrypt`?"),
        (HEAD + "@let A = 1", "expected a declaration", "with `const`"),
        (HEAD + "sbox S: u1 -> u1 = @{1, 0}", "square brackets, not braces", ""),
        (HEAD + "perm P @too [0]", "expected `to` or `from`", "did you mean `to`?"),
        (HEAD + "matrix M @ovre 7 = [[1]]", "expected `over`", ""),
        (HEAD + "fn f(a: u8) @= a", "expected `->`", ""),
        (HEAD + "const A =@", "found the end of the file", ""),
        (HEAD + 'assert 1, @"open', "not closed on its line", ""),
        (HEAD + "schedule a: u8 @{\n  a = 1\nencrypt {\n}\n", "this `{` is never closed", ""),
        (HEAD + "encrypt @{\n  x ^= k\n", "this `{` is never closed", ""),
        (HEAD + "encrypt {}\n@}", "this `}` closes nothing", ""),
    ],
)
def test_syntax_errors_in_declarations(text, message, fix):
    assert_refused(text, message, fix)


def test_a_report_has_the_place_the_line_a_caret_and_the_fix():
    assert str(refusal(spec("\tx ^= kk"))) == (
        "t.lwc:7:7: error: `kk` is not declared\n     x ^= kk\n          ^\nfix: did you mean `k`?"
    )


def test_a_long_line_is_cut_around_the_caret():
    _, line, caret, _ = str(refusal(spec("x = " + "x ^ " * 200 + "q" + " ^ x" * 200))).split("\n")
    assert line.startswith("    ...") and line.endswith("...") and len(line) < 140
    assert line[caret.index("^")] == "q"
