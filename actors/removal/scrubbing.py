"""Takes erased values out of stored JSON and text, leaving each value's type so that code can still read it."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

_MARK = "[erased]"
#: JSON has these as text, and an empty text would not be read back as one of them.
_NEUTRAL = {
    r"\d{4}-\d\d-\d\d": "1970-01-01",
    r"\d{4}-\d\d-\d\dT[\d:.]+(Z|[+-][\d:]+)": "1970-01-01T00:00:00Z",
    r"\d\d:\d\d:\d\d(\.\d+)?": "00:00:00",
    r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}": "00000000-0000-0000-0000-000000000000",
    r"-?\d+\.\d+": "0",
}


class Scrubber:
    """It knows a value by the name of its field and, since a message may call it something else, by its text."""

    def __init__(self, blanks: Mapping[str, object], former_values: Iterable[object]) -> None:
        self.blanks = blanks
        self.texts = set(_texts(list(former_values))) - set(_texts(list(blanks.values())))
        longest_first = "|".join(map(re.escape, sorted(self.texts, key=len, reverse=True)))
        self._words = re.compile(rf"(?<!\w)(?:{longest_first})(?!\w)", re.IGNORECASE) if self.texts else None

    def text(self, text: str | None) -> str | None:
        return self._words.sub(_MARK, text) if text and self._words else text

    def json(self, value: Any) -> Any:
        match value:
            case dict():
                return {name: self._field(name, inner) for name, inner in value.items()}
            case list():
                return list(map(self.json, value))
            case str() if value in self.texts or _neutral(value) is None:
                return _emptied(value) if value in self.texts else self.text(value)
        return value

    def _field(self, name: str, value: Any) -> Any:
        if name in self.blanks and value is not None:
            return self.blanks[name] or _emptied(value)
        return value if name == "reply_to" else self.json(value)


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, dict | list | tuple):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _texts(inner)
    elif isinstance(value, str) and value.strip():
        yield value


def _neutral(text: str) -> str | None:
    return next((neutral for form, neutral in _NEUTRAL.items() if re.fullmatch(form, text)), None)


def _emptied(value: Any) -> Any:
    match value:
        case dict():
            return {name: _emptied(inner) for name, inner in value.items()}
        case str():
            return _neutral(value) or ""
    return value if value is None else type(value)()
