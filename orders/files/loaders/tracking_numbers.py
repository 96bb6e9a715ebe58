"""What only the whole of a tracking file tells of a number: that it is void, or that several orders have it."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress

from django.db.models.functions import Upper

from orders.details import Address
from orders.files.formats import labels
from orders.files.parsing.rows import Row
from orders.files.results import RowError
from orders.models import Customer, Order, Shipment
from orders.services.search import keys_for
from orders.text import tidy

#: A number on more orders than this is a mistake, whatever their addresses.
_MOST_COMBINED = 20


def folded(tracking_number: object) -> str:
    return "".join(tidy(str(tracking_number)).upper().split())


def _recipient(address: Address | None, email: str, name: str) -> str:
    return folded(address or email or name)


class Sharing(dict[str, str]):
    """The recipient of each order that has one number, by the order's reference."""

    def remark(self, order: Order, row: Row) -> str:
        """Orders can share a box only if they go to one place. Otherwise a cell was copied down by mistake."""
        if not (others := sorted(self.keys() - {order.key})):
            return ""
        customer, named = order.customer, ", ".join(others[:5])
        recipient = _recipient(customer.shipping_address, customer.email, customer.name)
        if not recipient or len(self) > _MOST_COMBINED or any(self[other] != recipient for other in others):
            raise row.wrong("tracking_number", f"Order {named} has it too, and is not known to go to the same place.")
        return f"Order {named} is in the same box."


class Numbers:
    def __init__(self, shop: str, rows: Iterable[Row]) -> None:
        self._shop = shop
        #: A label may have one row for its purchase and another for its refund.
        self.void: set[str] = set()
        self._references: dict[str, set[str]] = defaultdict(set)
        for row in rows:
            number = folded(row.cells.get("tracking_number", ""))
            with suppress(RowError):
                if number and labels.is_void(row):
                    self.void.add(number)
                elif not labels.why_no_parcel(row) and len(self._references[number]) <= _MOST_COMBINED:
                    self._references[number].add(str(row.cells.get("reference", "")))

    def orders_with(self, rows: Mapping[str, Row]) -> dict[str, Sharing]:
        """For each number, given a row that has it: the orders with it in the file, or on a parcel under way."""
        keys: dict[str, set[str]] = defaultdict(set)
        repeated = {number: named for number in rows if len(named := self._references.get(number, ())) > 1}
        spelt = keys_for(self._shop, {reference for named in repeated.values() for reference in named})
        for number, named in repeated.items():
            keys[number].update(key for reference in named for key in spelt[reference])
        written = {str(row.cells.get("tracking_number", "")).upper() for row in rows.values() if not row.fault}
        # Carriers use a number again, so one that has arrived does not count.
        under_way = Shipment.objects.filter(order__tenant=self._shop, status__in=("shipped", "trouble"))
        numbered = under_way.alias(number=Upper("tracking_number")).filter(
            tracking_number__gt="", number__in=[number for number in {*rows, *written} if number.isprintable()]
        )
        for number, key in numbered.values_list("tracking_number", "order__key"):
            keys[folded(number)].add(key)
        customers = Customer.objects.filter(order__tenant=self._shop, order__key__in=set().union(*keys.values()))
        found = customers.values_list("order__key", "shipping_address", "email", "name")
        recipients = {key: _recipient(address, email, name) for key, address, email, name in found}
        return {number: Sharing({key: recipients[key] for key in keys[number] if key in recipients}) for number in rows}
