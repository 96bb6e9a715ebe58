"""Every promise on the guarantees page has a limit and a test, and every test that it names exists."""

import ast
import re
from pathlib import Path

DOCS = Path(__file__).parents[2] / "docs"
PAGE = (DOCS / "guarantees.md").read_text()
NAMED_TEST = re.compile(r"\[([^\]]+)\]\((\.\./tests/[^)]+)\)")


def exists(words, file):
    nodes = ast.walk(ast.parse((DOCS / file).read_text())) if (DOCS / file).exists() else ()
    names = [node.name for node in nodes if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)]
    return f"test_{words.replace(' ', '_')}" in names


def missing(page):
    return [words for words, file in NAMED_TEST.findall(page) if not exists(words, file)]


def test_every_named_test_exists():
    assert missing(PAGE) == []


def test_a_renamed_or_moved_test_is_noticed():
    here, gone = "../tests/trials/test_guarantees.py", "../tests/trials/test_gone.py"
    page = f"[every named test exists]({here}) [every named test]({here}) [moved]({gone})"
    assert missing(page) == ["every named test", "moved"]


def test_every_promise_has_a_limit_and_a_test():
    tables = re.findall(r"\| Promise \| Limit \| Tests \|\n.*\n((?:\|.*\n)+)", PAGE)
    rows = [line.strip("|").split("|") for table in tables for line in table.splitlines()]
    assert len(tables) == PAGE.count("| Promise |") > 0
    assert [promise for promise, limit, tests in rows if not (limit.strip() and NAMED_TEST.search(tests))] == []
