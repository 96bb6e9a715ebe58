"""Which actors a batch locks before any handler runs. Taken message by message, the locks would deadlock."""

from collections.abc import Callable, Iterator
from contextlib import suppress

from actors.declare.handlers import Handler
from actors.messages import Message
from actors.write import backlog
from actors.write.command import Command, Target
from actors.write.slots import Instance, Slot, Slots


def lock_for(commands: list[Command], slots: Slots, take: int) -> None:
    """First the commands' own actors, and then all the others that their handlers need."""
    keys = [(c.tenant, c.idempotency_key) for c in commands if c.idempotency_key]
    targets = [command.target for command in commands]
    own = targets + [target for command in commands if command.model.actor_type.peers for target in _peers(command)]
    if len(set(own)) == 1 and (len(commands) > 1 or not _may_create(commands[0])):
        # The lock on a missing key costs a statement, and must come before any row lock or two batches could
        # deadlock. A lone actor has no such order to keep, and very likely exists. So try its row first.
        slots.lock(own, start=False, take=take, keys=keys)
    slots.lock(own, start=True, take=take, keys=keys)
    needed: list[Target] = []
    queued: set[Slot] = set()
    for command, target in zip(commands, targets, strict=True):
        if (slot := slots.by_target[target]) is None or not slot.type.needing_others:
            continue
        messages = [command.message] if command.message else []
        if (slot.letters or slot.state.timers) and slot not in queued:
            queued.add(slot)
            messages += backlog.upcoming(slot, slots.now)
        for message in messages:
            needed += _needed_later(slot, message)
    slots.lock(needed, start=False, take=take, asked=[target for command in commands for target in _asked(command)])


def needed_by(slot: Slot, handler: Handler, actor: Callable[[], Instance], message: Message) -> Iterator[list[Target]]:
    """The actors for each of the handler's `needs`."""
    for need in handler.needs:
        name = need.model.actor_type.name if need.model else slot.type.name
        if isinstance(need.keys, tuple):
            yield slot.named(name, *need.keys)
        else:
            keys = need.keys(actor(), message) if need.model else need.keys(message)
            yield [(name, slot.address.tenant, key) for key in keys]


def _may_create(command: Command) -> bool:
    creators = command.model.actor_type.creators
    return not creators or type(command.message) in creators


def _peers(command: Command) -> list[Target]:
    """The actors of its own type that it needs. They are locked with its own, or opposite transfers would deadlock."""
    actor_type, message = command.model.actor_type, command.message
    with suppress(Exception):
        needs = actor_type.peers.get(type(message), ()) if message else ()
        return [(actor_type.name, command.tenant, key) for need in needs for key in need.keys(message)]
    return []


def _asked(command: Command) -> list[Target]:
    message = command.message
    if message and (needs := command.model.actor_type.will_ask.get(type(message))):
        with suppress(Exception):
            return [(need.model.actor_type.name, command.tenant, key) for need in needs for key in need.keys(message)]
    return []


def _needed_later(slot: Slot, message: Message) -> list[Target]:
    # An error here must not fail the batch. It comes again in the message's turn, and then is that message's alone.
    with suppress(Exception):
        if type(message) in slot.type.needing_others and slot.state.row:
            handler = slot.type.handler(type(message), slot.status)
            return [target for group in needed_by(slot, handler, slot.peek, message) for target in group]
    return []
