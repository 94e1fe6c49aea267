"""Small specs around a fragment of the language."""

import pytest

from lwcgen.dsl import SpecError, loads

HEAD = "cipher t\nbyteorder big\nblock x: u16, y: u16\nkey k: u16\n"


def spec(body="", declarations=""):
    """The declarations start on line 5, and the body two lines after their last."""
    return f"{HEAD}{declarations}\nencrypt {{\n{body}\n}}\n"


def value_of(expression, declarations=""):
    """An `int` expression, evaluated."""
    return loads(spec("", f"{declarations}\nparam RESULT = {expression}")).params["RESULT"]


def outcome(body, declarations="", x=0x1234, y=0xABCD, k=0x0F03):
    """What `body` leaves in `x`."""
    block = x.to_bytes(2, "big") + y.to_bytes(2, "big")
    return int.from_bytes(loads(spec(body, declarations)).encrypt(k.to_bytes(2, "big"), block)[:2])


def refusal(text, **options):
    """The error that checking `text` gives."""
    with pytest.raises(SpecError) as caught:
        cipher = loads(text, "t.lwc", **options)
        cipher.check_tests()
        _ = cipher.decryption
    return caught.value


def assert_refused(marked, message, fix=""):
    """`marked` has a `@` just before the place that the error must point at."""
    lines = marked[: marked.index("@")].split("\n")
    error = refusal(marked.replace("@", "", 1))
    assert message in error.message
    assert fix in error.fix
    assert (error.position.line, error.position.column) == (len(lines), len(lines[-1]) + 1)
