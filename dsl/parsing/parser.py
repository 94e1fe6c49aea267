"""Text to a syntax tree."""

from functools import cache
from importlib.resources import files

from lark import Lark, Token, UnexpectedCharacters, UnexpectedToken

from lwcgen.dsl import syntax
from lwcgen.dsl.errors import SpecError
from lwcgen.dsl.parsing import advice
from lwcgen.dsl.parsing.brackets import unbalanced_bracket
from lwcgen.dsl.parsing.builder import Builder
from lwcgen.dsl.parsing.tokens import Statements, position_of


def parse(text: str) -> syntax.Spec:
    """The syntax tree of `text`, or a `SpecError` for its first mistake."""
    try:
        spec: object = _parser().parse(text)
    except UnexpectedCharacters as error:
        raise advice.stray_character(error) from None
    except UnexpectedToken as error:
        raise _explain(text, error) from None
    assert isinstance(spec, syntax.Spec)
    return spec


@cache
def _parser() -> Lark:
    grammar = files(__package__).joinpath("grammar.lark").read_text(encoding="utf-8")
    return Lark(grammar, parser="lalr", lexer="basic", postlex=Statements(), transformer=Builder())


def _explain(text: str, error: UnexpectedToken) -> SpecError:
    tokens: list[Token] = []
    try:
        tokens.extend(_parser().lex(text))
        bracket = unbalanced_bracket(tokens, text)
    except UnexpectedCharacters:
        bracket = None  # with the rest unread, an open bracket means nothing
    culprit = error.token
    at_end = culprit.type == "$END"
    if (
        bracket
        and culprit.type != "FOREIGN"
        and (at_end or bracket.position <= position_of(culprit))
    ):
        return bracket
    taken = [token for token in tokens if at_end or position_of(token) < position_of(culprit)]
    return advice.unexpected_token(taken, error)
