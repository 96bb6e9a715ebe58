"""An order's payments, refunds, parcels and holds, each as a JSON list in one cell."""

from dataclasses import MISSING, fields
from datetime import datetime, tzinfo
from types import GenericAlias
from typing import Any

import msgspec

from orders import money
from orders.files.numbers import parse_money
from orders.models import Order
from orders.rules.past import PastHold, PastParcel, PastPayment, PastRefund

_TYPES: dict[str, Any] = {"payments": PastPayment, "refunds": PastRefund, "parcels": PastParcel, "holds": PastHold}
_DEFAULTS = {column: {field.name: field.default for field in fields(cls)} for column, cls in _TYPES.items()}
_objects = msgspec.json.Decoder(list[dict[str, Any]]).decode
_readers = {column: msgspec.json.Decoder(GenericAlias(list, cls)).decode for column, cls in _TYPES.items()}
_units = msgspec.json.Decoder(dict[int, int]).decode


def write(order: Order, column: str, zone: tzinfo) -> str:
    entries = []
    for child in getattr(order, "shipments" if column == "parcels" else column):
        entry = {}
        for name, default in _DEFAULTS[column].items():
            value = getattr(child, name)
            if name == "amount":
                value = f"{money.to_major(value, order.currency):f}"
            elif name == "payment":
                value = [payment.id for payment in order.payments].index(value) + 1
            elif name == "replaces" and value:
                value = [parcel.id for parcel in order.shipments].index(value) + 1
            elif isinstance(value, datetime):
                value = value.astimezone(zone)
            if default is MISSING or value != default:
                entry[name] = value
        entries.append(entry)
    return msgspec.json.encode(entries).decode() if entries else ""


def read(text: str, column: str, currency: str) -> list[Any]:
    entries = _objects(text)
    for entry in entries:
        if unknown := entry.keys() - _DEFAULTS[column].keys():
            raise ValueError(f"There is no field {min(unknown)!r}.")
        if "amount" in entry:
            entry["amount"] = parse_money(str(entry["amount"]), currency, ".")
    read: list[Any] = _readers[column](msgspec.json.encode(entries))
    return read


def write_units(order: Order) -> dict[int, str]:
    """Which parcels each line is in, by the line's id. With one parcel, that goes without saying."""
    units: dict[int, dict[int, int]] = {}
    for number, shipment in enumerate(order.shipments if len(order.shipments) > 1 else (), 1):
        for line, count in shipment.units.items():
            units.setdefault(line, {})[number] = count
    return {line: msgspec.json.encode(parcels).decode() for line, parcels in units.items()}


def read_units(text: str) -> dict[int, int]:
    if min((units := _units(text)).values(), default=0) < 0:
        raise ValueError("It must not be negative.")
    return units
