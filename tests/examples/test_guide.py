"""The guide's Python is quoted from files that the other tests run, and its sessions run here."""

import doctest
import re
import textwrap
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
BLOCK = re.compile(r"^(?:<!-- (?P<source>\S+) -->\n)?```(?P<language>\w*)\n(?P<code>.*?)^```$", re.M | re.S)

pytestmark = pytest.mark.parametrize("page", sorted(ROOT.glob("docs/actors*.md")), ids=lambda page: page.name)


def blocks(page):
    return list(BLOCK.finditer(page.read_text()))


def compact(code):
    """The formatter spaces methods differently once they are quoted outside their class."""
    return re.sub(r"\n+", "\n", "\n" + code)


def test_quoted_code_is_the_same_as_its_source(page):
    quotes = [block for block in blocks(page) if block["language"] not in ("pycon", "sh")]
    assert quotes
    for quote in quotes:
        assert quote["source"], f"Name the source of this block in a comment above it:\n{quote['code']}"
        source = compact((ROOT / quote["source"]).read_text())
        forms = [compact(textwrap.indent(quote["code"], indent)) for indent in ("", "    ")]
        assert any(form in source for form in forms), f"{quote['source']} no longer has:\n{quote['code']}"


def test_sessions_give_what_they_show(page, transactional_db):
    session = "\n".join(block["code"] for block in blocks(page) if block["language"] == "pycon")
    test = doctest.DocTestParser().get_doctest(session, {}, page.name, None, None)
    assert doctest.DocTestRunner().run(test) == (0, page.read_text().count("\n>>> "))
