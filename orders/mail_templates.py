"""Runs the mail templates that shops write. They share a worker with other shops, so each has a budget.

Python cannot stop a thread. So the budget is checked after every node and filter, and the few things that could take
long or fill the memory in a single step are refused before they start.
"""

import re
import time
from collections.abc import Callable, Mapping
from contextvars import ContextVar
from functools import lru_cache, wraps
from typing import Any, NoReturn

from django.template import Context, Engine, Library, Template, TemplateSyntaxError, defaultfilters
from django.template.base import Lexer, Node, NodeList, Parser, TextNode, Token, TokenType
from django.template.defaulttags import ForNode

from actors import Refused
from orders.details import Address

LONGEST = 100_000
MOST_TAGS = 1000
#: The budget for a small order. A large one gets more, in proportion to the text of its values.
SECONDS, CHARACTERS = 0.5, 200_000

#: They load files, tell about the server, or make any amount of text in one step.
_BARRED_TAGS = "csrf_token", "debug", "extends", "include", "load", "lorem", "querystring", "url"
#: A number in their argument is a width.
_PADDING = "center", "floatformat", "ljust", "rjust", "stringformat"
#: They parse HTML or look for links, which can take far more than linear time.
_PARSING = "striptags", "truncatechars_html", "truncatewords_html", "urlize", "urlizetrunc"
_LONGEST_PARSED, _LONGEST_FORMAT = 10_000, 1000
#: A lookup calls methods. These give bytes, and `name.encode.hex.encode.hex` doubles with each pair.
_TO_BYTES = re.compile(r"\.(encode|to_bytes)\b")


class BadTemplate(Refused):
    """The shop's mail template cannot be used."""


class _Budget:
    def __init__(self, values: Mapping[str, object]) -> None:
        given = _size(values, float("inf"))
        self.characters = CHARACTERS + 2 * given
        # The thread's own processor time, so that a busy machine fails no mail.
        self.until = time.thread_time() + SECONDS + given / 200_000
        self.written = 0

    def check(self, characters: int) -> None:
        if characters > self.characters:
            raise BadTemplate(f"It makes more than {self.characters:,} characters.")
        if time.thread_time() > self.until:
            raise BadTemplate("It runs too long. Look for a loop within a loop.")


_budget: ContextVar[_Budget] = ContextVar("budget")


def _size(value: object, enough: float) -> int:
    """About how long its text is. It stops counting once that is more than enough."""
    if not isinstance(value, list | tuple | Mapping):
        return len(str(value))
    total = 0
    for part in value.values() if isinstance(value, Mapping) else value:
        if (total := total + 1 + (len(part) if type(part) is str else _size(part, enough - total))) > enough:
            break
    return total


def _foreseen_size(name: str, value: Any, argument: object) -> int:
    """Of the result of a filter that can give far more than it is given."""
    if name in _PARSING and len(str(value)) > _LONGEST_PARSED:
        raise BadTemplate(f"`{name}` takes at most {_LONGEST_PARSED:,} characters.")
    if name in (*_PADDING, "date", "time") and len(str(argument)) > _LONGEST_FORMAT:
        raise BadTemplate(f"The argument of `{name}` is longer than {_LONGEST_FORMAT:,} characters.")
    if name in _PADDING:
        return sum(map(int, re.findall(r"\d+", str(argument).replace("_", ""))))
    return len(value) * len(str(argument)) if name == "join" and hasattr(value, "__len__") else 0


def _metered_filter(name: str, apply: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(apply)
    def metered(value: object, *arguments: object, **options: object) -> object:
        budget = _budget.get()
        budget.check(_foreseen_size(name, value, arguments[0] if arguments else ""))
        result = apply(value, *arguments, **options)
        budget.check(0 if result is value else _size(result, budget.characters))
        return result

    return metered


def _meter(node: Node) -> None:
    render = node.render_annotated

    def metered(context: Context) -> str:
        budget = _budget.get()
        before = budget.written
        text = str(render(context))
        budget.written = before + len(text)  # The text includes that of the nodes within, which have counted theirs.
        budget.check(budget.written)
        return text

    node.render_annotated = metered  # type: ignore[method-assign]


def _barred(parser: Parser, token: Token) -> NoReturn:
    raise TemplateSyntaxError(f"{{% {token.split_contents()[0]} %}} cannot be used in a mail.")


#: The engine reads this after Django's own tags and filters, so these take their place.
register = Library()
for _name, _filter in defaultfilters.register.filters.items():
    register.filter(_name, _metered_filter(_name, _filter))
for _name in _BARRED_TAGS:
    register.tag(_name, _barred)
_engine = Engine(autoescape=False, loaders=[], builtins=[__name__])


@lru_cache(500)
def _compile(source: str) -> Template:
    if len(source) > LONGEST or len(re.findall("{[{%#]", source)) > MOST_TAGS:
        raise BadTemplate(f"A template can have at most {LONGEST:,} characters, and {MOST_TAGS:,} tags and variables.")
    if any(
        _TO_BYTES.search(token.contents) for token in Lexer(source).tokenize() if token.token_type != TokenType.TEXT
    ):
        raise BadTemplate("`encode` and `to_bytes` cannot be used in a mail.")
    template = _engine.from_string(source)
    for loop in template.nodelist.get_nodes_by_type(ForNode):
        if isinstance(loop, ForNode) and not loop.nodelist_loop:
            # Or nothing would check the budget between its rounds.
            loop.nodelist_loop = NodeList([TextNode("")])
    for node in template.nodelist.get_nodes_by_type(Node):
        _meter(node)
    return template


def render(source: str, values: Mapping[str, object]) -> str:
    """Raises `BadTemplate`, whose words quote none of the values, since they end up in the outbox."""
    try:
        template = _compile(source)
    except (TemplateSyntaxError, RecursionError) as error:
        raise BadTemplate(str(error)) from None
    token = _budget.set(_Budget(values))
    try:
        return template.render(Context(dict(values), autoescape=False))
    except BadTemplate:
        raise
    except Exception as error:
        raise BadTemplate(f"It fails with {type(error).__name__}. Check the arguments of its filters.") from None
    finally:
        _budget.reset(token)


def sample() -> dict[str, object]:
    """The values of an ordinary order, to try a template on before it is saved."""
    address = Address(name="Alex Doe", line1="1 Main St", city="Berlin", postal_code="10115", country="DE")
    prices = {"unit_price": "EUR 10.00", "subtotal": "EUR 30.00", "discount": "EUR 5.00", "tax": "EUR 4.75"}
    line = {"name": "Mug", "sku": "MUG", "quantity": 3, **prices, "tax_rate": "19", "amount": "EUR 29.75"}
    return {
        "shop": "Your shop",
        "reference": "1001",
        "placed": "1 March 2025",
        "name": "Alex Doe",
        "email": "alex@example.com",
        "summary": "The lines and the total",
        "lines": [line | {"metadata": {}}],
        "subtotal": "EUR 30.00",
        "shipping": "EUR 5.00",
        "discount": "EUR 5.00",
        "tax": "EUR 5.70",
        "taxes": [{"rate": "19", "net": "EUR 30.00", "tax": "EUR 5.70"}],
        "prices_include_tax": False,
        **dict.fromkeys(["total", "paid", "due"], "EUR 35.70"),
        **dict.fromkeys(["received", "credited", "refunded"], ""),
        "amount": "EUR 10.00",
        "fee": "",
        "left_to_pay": "EUR 5.00",
        "answer": "(What staff have written about the return)",
        "payment_method": "card",
        "deadline": "8 March 2025, 12:00 UTC",
        "payment_url": "https://example.com/pay/",
        "order_url": "https://example.com/order/",
        "instructions": "(The payment method's instructions)",
        "shipping_method": "Standard",
        "carrier": "DHL",
        "tracking_number": "00340434161094042557",
        "tracking_url": "https://example.com/track/",
        **dict.fromkeys(["shipping_address", "billing_address"], address),
        "note": "Please ring twice.",
        "customer_id": "42",
        "vat_id": "DE123456789",
        "locale": "en",
        "metadata": {},
    }
