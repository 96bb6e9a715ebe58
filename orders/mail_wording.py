"""What a shop needs to word its mail: the standard texts, the variables, and a check of what it wrote."""

import re
from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from itertools import pairwise
from typing import Any

from django.template.base import Lexer, Token, TokenType
from django.template.loader import get_template

from orders import mail_templates
from orders.details import Address
from orders.mail_templates import BadTemplate

#: Mails whose kind does not begin so would always have these empty.
_ONLY_IN = {
    "amount": "refund",
    "fee": "refund",
    "carrier": "shipped",
    "tracking_number": "shipped",
    "tracking_url": "shipped",
    "answer": "return",
}

_QUOTED_OR_FILTER = re.compile(r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|\|\s*\w+""")
#: A name with its dotted parts, unless a value is being given to it.
_VARIABLE = re.compile(r"(?<![\w.])[^\W\d_][\w.]*+(?!=[^=])")
_KEYWORDS = {"and", "or", "not", "in", "is", "reversed", "silent", "True", "False", "None"}
_TAGS_WITH_VARIABLES = {"cycle", "elif", "firstof", "for", "if", "ifchanged", "regroup", "widthratio", "with", "now"}
#: Stands for a value whose parts cannot be known beforehand.
_ANYTHING = object()


def source(name: str) -> str:
    template: Any = get_template(f"orders/mail/{name}.txt")
    return str(template.template.source)


def standard(kind: str) -> tuple[str, str]:
    """The subject and the body."""
    subject, _, body = source(kind).partition("\n\n")
    return subject, body.strip()


def sample(kind: str) -> dict[str, object]:
    """The variables of this kind of mail, for an ordinary order."""
    values = {
        name: value for name, value in mail_templates.sample().items() if kind.startswith(_ONLY_IN.get(name, kind))
    }
    return values | {"summary": mail_templates.render(source("summary"), values).rstrip()}


def variables(values: Mapping[str, object]) -> list[tuple[str, str]]:
    """Each with an example, or with the parts that it has."""
    return [(name, _described(name, value)) for name, value in values.items()]


def _described(name: str, value: Any) -> str:
    match value:
        case [first, *_]:
            return f"For {{% for each in {name} %}}, with {', '.join(f'each.{part}' for part in first)}"
        case Address():
            return f"As on an envelope, or {', '.join(f'.{part}' for part in vars(value))}"
        case dict():
            return f"What the storefront sent, as {name}.any_key"
        case bool():
            return f"For {{% if {name} %}}"
    return str(value) or "An amount, or empty if that is zero"


def try_out(text: str, values: Mapping[str, object]) -> str:
    """Raises `BadTemplate` for whatever would fail or stay blank, also in a branch that these values do not take."""
    result = mail_templates.render(text, values)
    scopes: list[dict[str, object]] = [dict(values)]
    for token in _live_tokens(text):
        if token.token_type == TokenType.VAR:
            _value(token.contents, scopes[-1])
        else:
            _follow_tag(token.split_contents(), scopes)
    return result


def _live_tokens(text: str) -> Iterator[Token]:
    skipping_to = ""
    for token in Lexer(text).tokenize():
        tag = token.contents.split()[0] if token.token_type == TokenType.BLOCK and token.contents else None
        if skipping_to:
            skipping_to = "" if tag == skipping_to else skipping_to
        elif tag in ("comment", "verbatim"):
            skipping_to = f"end{tag}"
        elif token.token_type in (TokenType.VAR, TokenType.BLOCK):
            yield token
        elif token.token_type == TokenType.TEXT and (
            stray := re.search(r"\{[{%].{0,20}|.{0,20}[}%]\}", token.contents)
        ):
            raise BadTemplate(f"`{stray[0].strip()}` has braces that do not pair up on their line.")


def _follow_tag(words: list[str], scopes: list[dict[str, object]]) -> None:
    """Checks the variables that the tag reads, and notes those that it makes."""
    tag, scope = words[0], scopes[-1]
    if tag in ("endfor", "endwith"):
        scopes.pop()
    elif tag == "for":
        names = re.findall(r"\w+", " ".join(words[1 : words.index("in")]))
        rows = _value(words[words.index("in") + 1], scope)
        each = rows[0] if isinstance(rows, list) and len(names) == 1 else _ANYTHING
        scopes.append(scope | dict.fromkeys(names, each) | {"forloop": _ANYTHING})
    elif tag in _TAGS_WITH_VARIABLES:
        made = {after: _ANYTHING for word, after in pairwise(words) if word == "as"}
        for word in words[1:2] if tag == "regroup" else words[1:]:
            name, given = re.fullmatch(r"(?:(\w+)=)?(.*)", word).groups()  # type: ignore[union-attr]
            if word != "as" and word not in made:
                made |= {name or "": _value(given, scope)}
        if tag == "with":
            scopes.append(scope | made)
        else:
            scope |= made


def _value(expression: str, scope: Mapping[str, object]) -> object:
    paths = [path for path in _VARIABLE.findall(_QUOTED_OR_FILTER.sub(" ", expression)) if path not in _KEYWORDS]
    found = [_look_up(path, scope) for path in paths]
    return found[0] if paths == [expression] else _ANYTHING


def _look_up(path: str, scope: Mapping[str, object]) -> object:
    value: Any = scope
    for part in path.split("."):
        if value is _ANYTHING or value == {} or callable(value):
            return _ANYTHING
        if isinstance(value, Mapping) and part in value:
            value = value[part]
        elif isinstance(value, list | str) and part.isdigit():
            value = value[:1] if isinstance(value, str) else value[0]
        elif value is not scope and hasattr(value, part):
            value = getattr(value, part)
        elif value is scope and part in _ONLY_IN:
            raise BadTemplate(f"Only the {_ONLY_IN[part]} mail has the variable `{part}`.")
        else:
            known = value if isinstance(value, Mapping) else getattr(value, "__dict__", {})
            guess = "".join(f" Did you mean `{name}`?" for name in get_close_matches(part, known, 1, 0.45))
            raise BadTemplate(f"There is no variable `{path}`.{guess}")
    return value
