"""What takes more than one value, as JSON in one cell: an order's payments, refunds, parcels, holds and journal."""

from collections.abc import Callable, Iterable
from dataclasses import MISSING, fields
from datetime import datetime, tzinfo
from functools import cache
from typing import Any

import msgspec
from msgspec import inspect

from actors import Invalid, validation
from orders import money
from orders.files.parsing.cells import shield
from orders.files.parsing.numbers import parse_money
from orders.models import Entry, Line, Order
from orders.rules.importing import past_handovers, past_returns
from orders.rules.importing.past import (
    Ordered,
    PastEntry,
    PastHandover,
    PastHold,
    PastParcel,
    PastPayment,
    PastRefund,
    PastReturn,
)

_TYPES: dict[str, Any] = {
    "payments": PastPayment,
    "refunds": PastRefund,
    "parcels": PastParcel,
    "holds": PastHold,
    "handovers": PastHandover,
    "journal": PastEntry,
    "returns": PastReturn,
}
#: The fields that name another row. A file has its number among these children in place of its id.
_REFERS = {"refunds": ("payment", "payments"), "parcels": ("replaces", "shipments")}


def _decoder(hint: Any) -> Callable[[str], Any]:
    decode = msgspec.json.Decoder(hint).decode

    def read(text: str) -> Any:
        value = decode(text)
        try:
            validation.refuse_repeated_keys(text.encode())
        except Invalid as error:
            raise ValueError(str(error)) from None
        return value

    return read


_object, _objects = _decoder(dict[str, Any]), _decoder(list[dict[str, Any]])
_units: Callable[[str], dict[int, int]] = _decoder(dict[int, int])


@cache
def _defaults(cls: Any) -> dict[str, Any]:
    return {field.name: field.default for field in fields(cls)}


@cache
def _amounts(cls: type) -> set[str]:
    """The fields that a file has in major units."""
    declared = inspect.type_info(cls)
    assert isinstance(declared, inspect.DataclassType)
    return {field.name for field in declared.fields if validation.unwrap(field.type)[1].get("money")}


def _written(cls: type, source: object, currency: str, zone: tzinfo | None) -> dict[str, Any]:
    entry, amounts = {}, _amounts(cls)
    for name, default in _defaults(cls).items():
        value = getattr(source, name)
        if default is MISSING or value != default:
            if name in amounts:
                value = f"{money.to_major(value, currency):f}"
            entry[name] = value.astimezone(zone) if isinstance(value, datetime) else value
    return entry


def as_json(value: object) -> str:
    return shield(msgspec.json.encode(value).decode()) if value else ""


def write(order: Order, column: str, zone: tzinfo) -> str:
    children = getattr(order, "shipments" if column == "parcels" else column)
    if column == "returns":
        children = past_returns.of(order)
    if column == "handovers":
        children = past_handovers.of(order)
    entries = [_written(_TYPES[column], child, order.currency, zone) for child in children]
    if entries and column in _REFERS:
        field, named = _REFERS[column]
        numbers = {child.id: number for number, child in enumerate(getattr(order, named), 1)}
        for entry in entries:
            if field in entry:
                entry[field] = numbers[entry[field]]
    return as_json(entries)


def write_journal(order: Order, journal: Iterable[Entry], zone: tzinfo) -> dict[int | None, str]:
    """By the line that the entries concern, so that a long order does not outgrow a spreadsheet's cell."""
    by_line: dict[int | None, list[dict[str, Any]]] = {}
    for entry in journal:
        written = _written(PastEntry, entry, order.currency, zone)
        if entry.country == order.country:
            del written["country"]
        by_line.setdefault(entry.line, []).append(written)
    return {line: as_json(entries) for line, entries in by_line.items()}


def write_ordered(line: Line, currency: str) -> str:
    return as_json(_written(Ordered, Ordered(*line.ordered), currency, None)) if line.ordered else ""


def write_units(order: Order) -> dict[int, str]:
    """Which parcels each line is in, by the line's id. With one parcel, that goes without saying."""
    units: dict[int, dict[int, int]] = {}
    for number, shipment in enumerate(order.shipments if len(order.shipments) > 1 else (), 1):
        for line, count in shipment.units.items():
            units.setdefault(line, {})[number] = count
    return {line: as_json(parcels) for line, parcels in units.items()}


def _instance(cls: type, entry: dict[str, Any], currency: str) -> Any:
    for name in _amounts(cls) & entry.keys():
        entry[name] = parse_money(str(entry[name]), currency, ".")
    try:
        return validation.validated(cls, entry)
    except Invalid as error:
        raise ValueError(str(error)) from None


def read(text: str, column: str, currency: str) -> list[Any]:
    return [_instance(_TYPES[column], entry, currency) for entry in _objects(text)]


def read_ordered(text: str, currency: str) -> Ordered:
    ordered: Ordered = _instance(Ordered, _object(text), currency)
    return ordered


def read_units(text: str) -> dict[int, int]:
    if min((units := _units(text)).values(), default=0) < 0:
        raise ValueError("It must not be negative.")
    return units


def field_reader(cls: type, name: str) -> Callable[[str], Any]:
    """Reads a cell's JSON as that field of a message, within its limits."""
    return _decoder(validation.reader(cls).declared[name][0])
