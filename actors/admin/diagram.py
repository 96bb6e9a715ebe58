"""Draws a machine as inline SVG. States stand in one column, so no arrow of any machine runs through a box."""

from collections.abc import Collection, Mapping

from django.template.loader import render_to_string

from actors.declare.diagrams import moves
from actors.declare.machine import StatusField
from actors.declare.registry import ActorType

_WIDTH, _HEIGHT, _STEP = 168, 30, 50
#: How much further out an arrow swings for each state that it passes.
_SWING = 15


def labels(actor_type: ActorType) -> dict[str, str]:
    fields = (field for field in actor_type.model._meta.fields if isinstance(field, StatusField))
    return {state: str(label) for field in fields for state, label in field.flatchoices}


def draw(
    actor_type: ActorType,
    *,
    current: str | None = None,
    taken: Collection[tuple[str, str]] = (),
    counts: Mapping[str, str] | None = None,
) -> str:
    """With one actor's `current` state and the moves that it has `taken`, or with the `counts` of all."""
    if (machine := actor_type.machine) is None:
        return ""
    column = sorted(machine.states, key=lambda state: (state != machine.initial, state in machine.final))
    names, arrows, reach = labels(actor_type), [], {-1: 4, 1: 4}
    for (source, target), handlers in moves(machine).items():
        start, end = column.index(source), column.index(target)
        if end == start + 1:
            path = f"M{_WIDTH // 2} {start * _STEP + _HEIGHT}V{end * _STEP - 2}"
        else:
            # Ways out and ways back are on the right, and short cuts on the left.
            side = 1 if target in machine.final or end < start else -1
            x, swing = _WIDTH if side > 0 else 0, 14 + _SWING * abs(end - start)
            top, bottom, far = start * _STEP + _HEIGHT - 9, end * _STEP + 12, x + side * swing
            path = f"M{x} {top}C{far} {top} {far} {bottom} {x + 2 * side} {bottom}"
            reach[side] = max(reach[side], swing * 3 // 4 + 4)
        title = f"{names[source]} to {names[target]}: {', '.join(handlers)}"
        arrows.append({"path": path, "title": title, "taken": (source, target) in taken})
    visited = {target for _, target in taken}
    boxes = [
        {
            "y": at * _STEP,
            "label": names[state],
            "count": None if counts is None else counts[state],
            "kind": "current" if state == current else "visited" if state in visited else "",
            "final": state in machine.final,
        }
        for at, state in enumerate(column)
    ]
    frame = -reach[-1], -2, _WIDTH + reach[-1] + reach[1], (len(column) - 1) * _STEP + _HEIGHT + 4
    passed = ", ".join(names[state] for state in column if state in visited)
    context = {
        "boxes": boxes,
        "arrows": sorted(arrows, key=lambda arrow: bool(arrow["taken"])),
        "frame": " ".join(map(str, frame)),
        "summary": f"State diagram. Visited: {passed}." if passed else "State diagram",
        "width": _WIDTH,
        "height": _HEIGHT,
    }
    return render_to_string("actors/admin/diagram.svg", context)
