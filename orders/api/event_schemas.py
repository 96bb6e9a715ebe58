"""Describes each type of event, in the feed and as a webhook, from its class. A new class needs no line here."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from actors import Event
from orders.api import bodies
from orders.api.openapi import component, pascal_case, schema_of, webhook
from orders.stock_events import StockChanged

Schema = dict[str, Any]
_INTEGER = {"type": "integer"}
_NULLABLE = {"type": ["integer", "null"]}
_ENVELOPE = {name: schema_of(hint) for name, hint in bodies.Event.__annotations__.items()}


@dataclass(frozen=True)
class _Restored:
    """The database was restored from a backup. What you have read above this position was undone."""

    after: int


def describe() -> Schema:
    """Gives the schema of a page of the feed."""
    known = {"feed.restored": _typed("feed.restored", _Restored, _NULLABLE)}
    extras = {"timestamp": schema_of(datetime), "snapshot": schema_of(bodies.Order)}
    for name, event in sorted({event.stored_name: event for event in _ours(Event)}.items()):
        if not name.startswith("order."):
            known[name] = _typed(name, event, _NULLABLE)
            if event is StockChanged:
                pushed = _object(known[name]["properties"] | {"timestamp": extras["timestamp"]})
                webhook(
                    name, "The feed's entry, for an endpoint that names it.", component("StockChangedWebhook", pushed)
                )
            continue
        known[name] = _typed(name, event, _INTEGER)
        pushed = component(f"{pascal_case(name)}Webhook", _object(known[name]["properties"] | extras))
        webhook(name, "The feed's entry, and as `snapshot` the order at that version.", pushed)
    other = _entry({"type": "string", "not": {"enum": list(known)}}, {"type": "object"}, _NULLABLE)
    other["description"] = "An event of one of the operator's own actors, or of a later release."
    members = [component(f"{pascal_case(name)}Event", one) for name, one in known.items()]
    event_ = component("Event", {"oneOf": [*members, component("OtherEvent", other)]})
    return component("EventPage", _object({"results": {"type": "array", "items": event_}}))


def _ours(base: type[Event]) -> Iterator[type[Event]]:
    """The product's own, and whatever an installed app has an order publish."""
    for event in base.__subclasses__():
        if event.__module__.startswith("orders.") or event.stored_name.startswith("order."):
            yield event
        yield from _ours(event)


def _typed(name: str, data: type, order: Schema) -> Schema:
    return _entry({"const": name}, schema_of(data, f"{pascal_case(name)}Data"), order)


def _entry(type: Schema, data: Schema, order: Schema) -> Schema:
    return _object(_ENVELOPE | {"type": type, "data": data, "order": order})


def _object(properties: Schema) -> Schema:
    return {"type": "object", "properties": properties, "required": list(properties)}
