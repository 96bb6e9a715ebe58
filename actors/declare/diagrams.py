"""A machine as Mermaid or DOT. Both show the moves, and leave out the messages that keep the state."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterator

from actors.declare.machine import Machine

_BLOCK = re.compile(r"^(<!-- diagram -->\n).*?^(<!-- /diagram -->)", re.DOTALL | re.MULTILINE)
_MERMAID_WORDS = {"state", "note", "class", "classdef", "style", "direction", "scale", "click", "default", "end", "as"}


def moves(machine: Machine) -> dict[tuple[str, str], list[str]]:
    """The handlers that make each move."""
    found = defaultdict(list)
    for edge in machine.edges:
        if edge.target and edge.target != edge.source:
            found[edge.source, edge.target].append(edge.handler.replace("_", " ").strip())
    return dict(sorted(found.items(), key=lambda move: [machine.states.index(state) for state in move[0]]))


def _label(handlers: list[str], line_break: str) -> str:
    """Two names a line, so that a move with many handlers does not push the states apart."""
    return f",{line_break}".join(", ".join(handlers[at : at + 2]) for at in range(0, len(handlers), 2))


def mermaid(machine: Machine) -> Iterator[str]:
    ids = {
        state: state if state.isidentifier() and state.lower() not in _MERMAID_WORDS else f"state_{at}"
        for at, state in enumerate(machine.states)
    }
    yield "stateDiagram-v2"
    for state, id in ids.items():
        if id != state:
            yield '    state "{}" as {}'.format(state.replace('"', "#quot;"), id)
    yield f"    [*] --> {ids[machine.initial]}"
    for (source, target), handlers in moves(machine).items():
        yield f"    {ids[source]} --> {ids[target]}: {_label(handlers, '<br>')}"
    yield from (f"    {ids[state]} --> [*]" for state in machine.final)


def dot(machine: Machine) -> Iterator[str]:
    def quoted(text: str) -> str:
        return json.dumps(text, ensure_ascii=False)

    yield from ("digraph {", "    node [shape=box, style=rounded]", '    "" [shape=point]')
    yield from (f"    {quoted(state)} [peripheries=2]" for state in machine.final)
    yield f'    "" -> {quoted(machine.initial)}'
    for (source, target), handlers in moves(machine).items():
        label = _label(handlers, "\n")
        yield f"    {quoted(source)} -> {quoted(target)} [label={quoted(label)}]"
    yield "}"


FORMATS: dict[str, Callable[[Machine], Iterator[str]]] = {"mermaid": mermaid, "dot": dot}


def embed(page: str, machine: Machine, format: str = "mermaid") -> str:
    """The Markdown page, with the diagram between its lines `<!-- diagram -->` and `<!-- /diagram -->`."""
    block = "\n".join([f"```{format}", *FORMATS[format](machine), "```", ""])
    page, found = _BLOCK.subn(lambda marks: marks[1] + block + marks[2], page)
    if found != 1:
        raise ValueError("It needs one line `<!-- diagram -->`, and one line `<!-- /diagram -->` below that.")
    return page
