"""WordPress keeps text as HTML."""

import html
import re

_TAG = re.compile(r"</?[a-zA-Z][^<>]*>")
_CONTROL = re.compile(r"[\x00-\x20\x7f\ud800-\udfff]+")
_UNSTORABLE = re.compile(r"[\x00\ud800-\udfff]")


def plain(text: str, longest: int = 1000) -> str:
    """One line without markup, which fits our limits whatever was typed."""
    return one_line(html.unescape(_TAG.sub("", text)), longest)


def one_line(text: str, longest: int = 255) -> str:
    return _CONTROL.sub(" ", text).strip()[:longest]


def paragraphs(text: str) -> str:
    return _UNSTORABLE.sub("", html.unescape(text))[:10_000]
