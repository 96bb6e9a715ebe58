"""Finds a person in text that somebody typed, whatever its case, accents, punctuation or order of words."""

import hashlib
import re
import unicodedata
from collections.abc import Iterable
from functools import cache

from orders.search_text import APOSTROPHES, plain, plain_spellings

STRUCK = "[erased]"
_SPACED = dict.fromkeys(map(ord, APOSTROPHES), " ")
#: Shorter words, such as "de" or "Li", stand for too much else to count by themselves.
_TELLING = 3
_NOTHING = "(?!)"


def _words(name: str) -> tuple[str, ...]:
    """Without initials."""
    spaced = "".join(" " if unicodedata.category(letter)[0] in "PSZC" else letter for letter in name)
    return tuple(word for word in spaced.split() if len(word) > 1 or _unspaced(word))


def _unspaced(word: str) -> bool:
    """Chinese, Japanese and Korean put no space around a name."""
    return unicodedata.east_asian_width(word[0]) == "W"


@cache
def _comparable(letter: str) -> str:
    # An apostrophe stays a gap, or "Ann's" would become another word.
    return " " if letter in APOSTROPHES else plain(letter)


def _word_pattern(word: str) -> str:
    """A digit may touch a longer word, as in "MILLER1001". A short one would then be found in random ids."""
    touching = r"[^\W\d_]" if len(word) > _TELLING else r"[^\W_]"
    return re.escape(word) if _unspaced(word) else f"(?<!{touching}){re.escape(word)}(?!{touching})"


def _any_of(patterns: Iterable[str]) -> re.Pattern[str]:
    return re.compile("|".join(sorted(set(patterns), key=len, reverse=True)) or _NOTHING)


class Person:
    """Known by some names and e-mail addresses."""

    def __init__(self, known_by: Iterable[str]) -> None:
        self.known_by = sorted(set(filter(None, known_by)))
        self.emails = [text for text in self.known_by if "@" in text]
        self.names = [text for text in self.known_by if "@" not in text]
        written = (one for name in self.names for one in (name, name.translate(_SPACED)))
        names = {words for one in written for spelt in plain_spellings(one) if (words := _words(spelt))}
        full = [words for words in names if len(words) > 1 or (_unspaced(words[0]) and len(words[0]) >= _TELLING)]
        # Banks also run a name together.
        full += [("".join(way),) for words in full for way in (words, words[::-1]) if len("".join(way)) > 2 * _TELLING]
        emails = [rf"(?<![\w.+-]){re.escape(_fold(email))}(?![\w-]|\.\w)" for email in self.emails]
        parts = {word for name in (*names, *full) for word in name}
        #: Plain ASCII text that names the person holds one of these, which lets a database pass over the rest.
        self.clues = {*map(_fold, self.emails), *(max(name, key=len) for name in full)}
        self._email = _any_of(emails)
        self._full_names = [[re.compile(_word_pattern(word)) for word in name] for name in full]
        self._surname = _any_of(_word_pattern(name[-1]) for name in names)
        self._telling = _any_of(_word_pattern(word) for word in parts if len(word) >= _TELLING or _unspaced(word))
        self._anything = _any_of([*emails, *map(_word_pattern, parts)])

    def addressed_in(self, text: str) -> bool:
        return bool(self._email.search(_fold(text)))

    def named_in(self, text: str) -> bool:
        """By an e-mail address or a full name. A first name alone is many people's."""
        folded = _fold(text)
        return self.addressed_in(text) or any(all(word.search(folded) for word in name) for name in self._full_names)

    def perhaps_in(self, text: str) -> bool:
        """By a name's last word, or its only one."""
        return bool(self._surname.search(_fold(text)))

    def hinted_in(self, text: str) -> bool:
        """By any part of a name. That is enough on the person's own order."""
        return bool(self._telling.search(_fold(text))) or self.named_in(text)

    def struck_from(self, text: str) -> str:
        origins = [at for at, letter in enumerate(text) for _ in _comparable(letter)] + [len(text)]
        for found in reversed(list(self._anything.finditer(_fold(text)))):
            text = text[: origins[found.start()]] + STRUCK + text[origins[found.end()] :]
        return text


def _fold(text: str) -> str:
    return "".join(map(_comparable, text))


def stand_in(owner: str, reference: str) -> str:
    """Takes the place of a payment's reference that named a person. A repeat of the payment is still known by it."""
    return "erased-" + hashlib.sha256(f"{owner}\n{reference}".encode()).hexdigest()[:16]
