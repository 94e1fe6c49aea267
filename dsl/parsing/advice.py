"""Syntax errors in the user's terms."""

from lwcgen.dsl.errors import Position, SpecError


def stray_character(text, error):
    return SpecError(f"unexpected {error.char!r}", Position(error.line, error.column))


def unexpected_token(text, tokens, error):
    return SpecError(f"unexpected {error.token.value!r}", Position(error.line, error.column))
