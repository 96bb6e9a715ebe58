"""The columns for an order's `Details`. They follow from that declaration, so a new detail needs no line here.

Text has a column of its name, an address one for each part, and anything else is JSON in one cell.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import fields
from typing import Any, get_type_hints

import msgspec

from orders.details import NAMES, Address, Details
from orders.files.formats import entries
from orders.files.parsing.cells import shield
from orders.files.parsing.layout import Holds
from orders.files.parsing.rows import Row, rule_of

_HINTS = get_type_hints(Details, include_extras=True)
_PLAIN = get_type_hints(Details)
_PARTS = [part.name for part in fields(Address)]

#: For each address, the column of each of its parts.
ADDRESSES = {
    name: {part: f"{name.removesuffix('_address')}_{part}" for part in _PARTS}
    for name in NAMES
    if _PLAIN[name] == Address | None
}
_READERS: dict[str, Callable[[str], Any]] = {
    name: rule_of(_HINTS[name]) if _PLAIN[name] is str else entries.field_reader(Details, name)
    for name in NAMES
    if name not in ADDRESSES
}
COLUMNS = {
    column: Holds.IDENTIFIER if column.endswith("_id") else Holds.TEXT
    for name in NAMES
    for column in (ADDRESSES[name].values() if name in ADDRESSES else [name])
}


def read(rows: Mapping[str, Row]) -> dict[str, Any]:
    """The details that are filled in, given the row that has each column."""
    values = {name: rows[name].read(name, reader) for name, reader in _READERS.items() if name in rows}
    for name, parts in ADDRESSES.items():
        if address := {part: rows[column].text(column) for part, column in parts.items() if column in rows}:
            values[name] = Address(**address)
    return values


def write(customer: object) -> Iterator[tuple[str, str]]:
    """The columns that are filled in, with their cells."""
    for name in NAMES:
        if (value := getattr(customer, name)) in (None, "", {}):
            continue
        if name in ADDRESSES:
            yield from ((column, shield(getattr(value, part))) for part, column in ADDRESSES[name].items())
        else:
            yield name, shield(value if _PLAIN[name] is str else msgspec.json.encode(value).decode())
