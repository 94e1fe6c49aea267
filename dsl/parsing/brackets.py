"""Finds a bracket that is never closed, to show it where it opens.

The parser notices only much later, often at the next declaration or the end of the file.
"""

from collections.abc import Sequence

from lark import Token

from lwcgen.dsl.errors import SpecError
from lwcgen.dsl.parsing.tokens import position_of

_CLOSER_OF = {"(": ")", "[": "]", "{": "}"}


def unbalanced_bracket(tokens: Sequence[Token], text: str) -> SpecError | None:
    indents = [len(line) - len(line.lstrip()) for line in text.expandtabs(4).split("\n")]
    open_brackets: list[Token] = []
    suspect = None  # the first brace whose closer is indented less than its line
    for token in tokens:
        if token in _CLOSER_OF:
            open_brackets.append(token)
        elif token in _CLOSER_OF.values():
            if not open_brackets or (open_brackets[-1] == "{" and token != "}"):
                return SpecError(f"this `{token}` closes nothing", position_of(token), "remove it")
            opener = open_brackets.pop()
            if token != _CLOSER_OF[opener]:
                return _never_closed(opener)
            opening, closing = (indents[position_of(each).line - 1] for each in (opener, token))
            if suspect is None and opener == "{" and closing < opening:
                suspect = opener
    if not open_brackets:
        return None
    innermost = open_brackets[-1]
    is_inside = suspect and position_of(suspect).line > position_of(innermost).line
    return _never_closed(suspect if suspect and is_inside and innermost == "{" else innermost)


def _never_closed(opener: Token) -> SpecError:
    fix = f"add the `{_CLOSER_OF[opener]}` that belongs to it"
    return SpecError(f"this `{opener}` is never closed", position_of(opener), fix)
