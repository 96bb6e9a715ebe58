"""System checks on the shape of a machine: that each state has a way in, a way out, and a deadline if it waits."""

from collections.abc import Iterator

from django.core.checks import Error

from actors.declare.machine import Machine
from actors.declare.registry import ActorType


def check_shape(actor_type: ActorType) -> Iterator[Error]:
    if (machine := actor_type.machine) is None:
        return
    model, reached, left = actor_type.model, _reachable(machine), {source for source, _ in machine.moves}
    for state in machine.states:
        if state not in reached:
            hint = f"Add a transition into {state}, or take the state out."
            yield Error(f"{state} cannot be reached from {machine.initial}.", hint, model, "actors.E020")
        if state not in left and state not in machine.final:
            hint = f"Add a transition out of {state}, or list it in `final`."
            yield Error(f"{state} is a dead end, and is not final.", hint, model, "actors.E021")
        if state in machine.waiting and not _has_deadline(actor_type, machine, state):
            hint = (
                f"Name its timer's message, as in waiting={{{state!r}: TimedOut}}, "
                f"and give that message a transition out of {state}."
            )
            yield Error(f"{state} is a waiting state with no deadline.", hint, model, "actors.E022")


def _reachable(machine: Machine) -> set[str]:
    reached = {machine.initial}
    while further := {target for source, target in machine.moves if source in reached} - reached:
        reached |= further
    return reached


def _has_deadline(actor_type: ActorType, machine: Machine, state: str) -> bool:
    timeout = machine.deadlines.get(state)
    handler = actor_type.handlers.get(timeout, {}).get(state) if timeout else None
    exits = {edge.handler for edge in machine.edges if edge.source == state and edge.target not in (None, state)}
    return handler is not None and handler.call.__name__ in exits
