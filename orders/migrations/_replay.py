"""Works out the journal of an order of release 0.1.0 from its history, for `0004_fill_journal`.

That release kept one counter, `credited`, for all that lowered a price. Each version's counter is divided here into
credits for lines, for the shipping and by amount, and write-offs, so that the price stays exactly what it was.
An entry is then the difference between one version and the next.

It imports none of the product, whose rules will move on.
"""

import secrets
from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

from babel import Locale
from babel.core import get_global

_LANGUAGES = "zh ko ja ar ru el tr fi no da sv cs pl pt nl it es fr de en"

Row = dict[str, Any]
#: An order's child rows, by their kind and id.
Children = dict[str, dict[int, Row]]

#: The columns that are worked out here. Those of children are also written into each version's record of changes.
ORDER_COLUMNS = (
    *("token", "country", "shipping_discount", "shipping_credited", "goodwill", "advanced", "apportioned"),
    *("written_off", "balance", "entry_count"),
)
CHILD_COLUMNS = {
    "lines": ("credited", "credited_tax", "waived"),
    "payments": ("entry",),
    "refunds": ("token", "chargeback", "credit", "unexplained", "entry"),
    "holds": ("stage",),
}
#: Within a version, causes come before what they cause.
_KINDS = "sale", "payment", "chargeback", "credit", "write_off", "refund"


class Account(NamedTuple):
    """What a run of entries is about."""

    kind: str
    #: Sales and credits follow the address to another country. The other kinds stay where they were entered.
    country: str | None = None
    line: int | None = None
    shipping: bool = False
    #: The id of a payment or refund.
    child: int | None = None


def replay(versions: list[Row], children: Children) -> list[Row]:
    """Gives the entries. The versions and the children are changed in place, and get their new columns."""
    order = _Order(children)
    for version, steps in zip(versions, _rewind(versions, children), strict=True):
        for kind, id, values in steps:
            children[kind].setdefault(id, {}).update(values)
        order.advance(version)
    for kind in CHILD_COLUMNS:
        for id, row in children[kind].items():
            row.update(order.derived[kind, id])
    for line in children["lines"].values():
        # Units that an edit added had a share of the discount. They keep it, as if that edit had given it.
        if line["ordered"] and line["quantity"] > line["ordered"][0]:
            line["ordered"] = [line["quantity"], line["tax"], line["discount"]]
    return order.entries


def _rewind(versions: list[Row], children: Children) -> list[list[tuple[str, int, Row]]]:
    """Undo every change to the children. Gives, for each version, the values that it set."""
    steps: list[list[tuple[str, int, Row]]] = [[] for _ in versions]
    for version, own in zip(reversed(versions), reversed(steps), strict=True):
        for change in version["history_changes"] or ():
            kind, id = change["child"], change["id"]
            if kind in children and "old" in change:
                row = children[kind][id]
                own.append((kind, id, {name: row[name] for name in change["old"] if name in row}))
                row.update(change["old"])
            elif kind in children:
                own.append((kind, id, children[kind].pop(id)))
    return steps


class _Order:
    def __init__(self, children: Children) -> None:
        self.customers, self.lines, self.payments, self.refunds, self.holds = (
            children[kind] for kind in ("customers", "lines", "payments", "refunds", "holds")
        )
        self.secret = secrets.token_hex(16)
        self.entries: list[Row] = []
        #: The new columns of each child, and the amount and tax on each account, as of the last version.
        self.derived: dict[tuple[str, int], Row] = {}
        self.standing: dict[Account, tuple[int, int]] = {}
        self.goodwill = self.advanced = self.written_off = self.old_written_off = 0
        self.country = ""

    def advance(self, version: Row) -> None:
        before, self.derived = self.derived, {key: dict(values) for key, values in self.derived.items()}
        if not before or version["history_command"] == "edit_address":
            self.country = _country(next(iter(self.customers.values()))["shipping_address"])
        new_refunds = self._note_children(version)
        self._divide_credit(version, new_refunds)
        self._enter(version)
        self._record_changes(version, before)
        version.update(
            token=f"{version['id']}-{self.secret}",
            country=self.country,
            goodwill=self.goodwill,
            advanced=self.advanced,
            written_off=self.written_off,
            balance=version["total"] - version["credited"] - version["paid"] + version["refunded"],
            entry_count=len(self.entries),
        )

    def _note_children(self, version: Row) -> list[int]:
        """Gives the ids of the refunds that this version added."""
        disputes = {hold["reference"] for hold in self.holds.values() if hold["kind"] == "dispute"} - {""}
        for id in self.payments:
            self.derived.setdefault(("payments", id), {"entry": None})
        added = [id for id in self.refunds if ("refunds", id) not in self.derived]
        for id in added:
            # Providers were told a refund's id, so that stays its token.
            lost = self.refunds[id]["reference"] in disputes
            self.derived["refunds", id] = {
                "token": id,
                "chargeback": lost,
                "credit": 0,
                "unexplained": 0,
                "entry": None,
            }
        lost_disputes = disputes and disputes & {refund["reference"] for refund in self.refunds.values()}
        for id, hold in self.holds.items():
            derived = self.derived.setdefault(("holds", id), {"stage": "open" * (hold["reference"] in disputes)})
            if hold["reference"] in lost_disputes:
                derived["stage"] = "lost"
            elif derived["stage"] and version["history_command"] == "dispute_reported" and _released(version, id, hold):
                derived["stage"] = "won"
        return added

    def _divide_credit(self, version: Row, new_refunds: list[int]) -> None:
        command, price = version["history_command"], version["total"] - version["credited"]
        charged = self._credit_goods(version, price)
        self.written_off = max(self.written_off + version["written_off"] - self.old_written_off, 0)
        self.old_written_off = version["written_off"]
        rise = charged - price - self.goodwill - self.advanced - self.written_off
        if rise < 0:
            # Less is left of the price than had been taken off it. A write-off is the first to be no longer needed.
            room = charged - price
            self.goodwill = min(self.goodwill, room)
            self.advanced = min(self.advanced, room - self.goodwill)
            self.written_off = room - self.goodwill - self.advanced
        elif command == "dispute_reported":
            self.written_off += rise
        elif command == "refund_reported":
            self.advanced += rise
        else:
            self.goodwill += rise
        if command in ("refund", "refund_reported", "dispute_reported"):
            for id in new_refunds:
                credit = min(max(rise, 0), self.refunds[id]["amount"])
                self.derived["refunds", id] |= {
                    "credit": credit,
                    "unexplained": credit * (command == "refund_reported"),
                }
                rise -= credit
        if not self.advanced:
            for id in self.refunds:
                self.derived["refunds", id]["unexplained"] = 0

    def _credit_goods(self, version: Row, price: int) -> int:
        """Settle the credits of the lines and the shipping. Gives what is charged after them, at least the price."""
        cancelled = version["status"] == "CANCELLED"
        version["shipping_discount"] = version["discount"] - sum(line["discount"] for line in self.lines.values())
        shipping = version["shipping"] - version["shipping_discount"]
        # An import could leave the shipping a discount beyond its price. That becomes a credit by amount.
        version["shipping_credited"] |= cancelled or shipping < 0
        charged = 0 if version["shipping_credited"] else shipping
        credits = {}
        for id, line in self.lines.items():
            whole = cancelled or line["refunded"] == line["quantity"]
            credits[id] = _amount(line) if whole else min(line["credited"], _amount(line))
            charged += _amount(line) - credits[id]
        for id, line in self.lines.items():
            # An import, or money that came after a write-off, could leave the counter below the lines' own credits.
            withheld = max(min(price - charged, credits[id]), 0)
            charged += withheld
            credited, amount = credits[id] - withheld, _amount(line)
            tax = _share(line["tax"], credited, amount) if amount else line["tax"] * (cancelled or not _left(line))
            waived = 0 if cancelled else credited - _worth_of_refunded_units(line, credits[id])
            self.derived["lines", id] = {"credited": credited, "credited_tax": tax, "waived": waived}
        if charged < price:
            version["shipping_credited"], charged = False, charged + shipping
        return charged

    def _accounts(self, version: Row) -> Iterator[tuple[Account, tuple[int, int]]]:
        """The amount and tax that each account's entries must add up to."""
        shipping = version["shipping"] - version["shipping_discount"]
        charged, charged_tax = 0 if version["shipping_credited"] else shipping, 0
        for id, line in self.lines.items():
            credited, credited_tax, _ = self.derived["lines", id].values()
            yield Account("sale", self.country, id), (_amount(line), line["tax"])
            yield Account("credit", self.country, id), (-credited, -credited_tax)
            charged, charged_tax = charged + _amount(line) - credited, charged_tax + line["tax"] - credited_tax
        yield Account("sale", self.country, shipping=True), (shipping, 0)
        yield Account("credit", self.country, shipping=True), (-shipping * version["shipping_credited"], 0)
        version["apportioned"] = None
        if by_amount := self.goodwill + self.advanced:
            tax = _share(charged_tax, by_amount, charged)
            version["apportioned"] = {"": [by_amount, tax]}
            yield Account("credit", self.country), (-by_amount, -tax)
        yield Account("write_off"), (-self.written_off, 0)
        for id, payment in self.payments.items():
            yield Account("payment", child=id), (0 if payment["voided"] else -payment["amount"], 0)
        for id, refund in self.refunds.items():
            kind = "chargeback" if self.derived["refunds", id]["chargeback"] else "refund"
            yield Account(kind, child=id), (0 if refund["status"] in ("failed", "withdrawn") else refund["amount"], 0)

    def _enter(self, version: Row) -> None:
        before, self.standing = self.standing, dict(self._accounts(version))
        first = len(self.entries) + 1
        changed = [one for one in before | self.standing if before.get(one, (0, 0)) != self.standing.get(one, (0, 0))]
        for account in sorted(changed, key=lambda one: _KINDS.index(one.kind)):
            (amount, tax), (old_amount, old_tax) = self.standing.get(account, (0, 0)), before.get(account, (0, 0))
            number, country = len(self.entries) + 1, self.country if account.country is None else account.country
            entry = {
                **{name: version[name] for name in ("version", "tenant", "currency")},
                "order_id": version["id"],
                "number": number,
                "country": country,
                "kind": account.kind,
                "line": account.line,
                "shipping": account.shipping,
                "method": "",
                "amount": amount - old_amount,
                "tax": tax - old_tax,
                "at": version["created_at" if account.kind == "sale" and not before else "history_date"],
                "cause": first if account.kind in ("write_off", "refund") and first < number else None,
            }
            if account.child:
                entry |= self._about_money(account, number)
            self.entries.append(entry)

    def _about_money(self, account: Account, number: int) -> Row:
        assert account.child is not None
        if account.kind == "payment":
            payment, derived = self.payments[account.child], self.derived["payments", account.child]
            method, at = payment["method"], payment["received_at"]
        else:
            refund, derived = self.refunds[account.child], self.derived["refunds", account.child]
            method = "carried" if refund["status"] == "carried" else self.payments[refund["payment"]]["method"]
            at = refund["requested_at"]
        # A method was kept as it was typed, and month end must have one row for PayPal and paypal.
        method = "_".join(method.lower().split())
        if derived["entry"]:
            return {"method": method, "cause": derived["entry"]}
        derived["entry"] = number
        return {"method": method, "at": at}

    def _record_changes(self, version: Row, before: dict[tuple[str, int], Row]) -> None:
        """A past version is read by undoing the later ones' changes, so those must cover the new columns too."""
        changes = {(change["child"], change["id"]): change for change in version["history_changes"] or ()}
        for (kind, id), old in before.items():
            new = self.derived[kind, id]
            if new != old or (kind, id) in changes:
                change = changes.setdefault((kind, id), {"child": kind, "id": id, "old": {}, "new": {}})
                for name in new:
                    if new[name] != old[name] or name in change["old"]:
                        change["old"][name], change["new"][name] = old[name], new[name]
        version["history_changes"] = list(changes.values()) or None


def _amount(line: Row) -> int:
    return int(line["quantity"] * line["unit_price"] + line["tax"] - line["discount"])


def _left(line: Row) -> int:
    return int(line["quantity"] - line["refunded"])


def _worth_of_refunded_units(line: Row, credited: int) -> int:
    """What they were credited with, unless an import gave a figure that has nothing to do with their price."""
    if line["ordered"] or not _left(line):
        return credited
    in_proportion: int = _amount(line) * line["refunded"] // line["quantity"]
    return credited if abs(credited - in_proportion) < line["refunded"] else in_proportion


def _released(version: Row, id: int, hold: Row) -> bool:
    touched = any((change["child"], change["id"]) == ("holds", id) for change in version["history_changes"] or ())
    return touched and hold["released_at"] is not None


def _share(amount: int, part: int, whole: int) -> int:
    return (2 * amount * part + whole) // (2 * whole)


def _country(address: Row | None) -> str:
    written: str = (address or {}).get("country", "").strip()
    if not written or (len(written) == 2 and written.isascii()):
        return written.upper()
    # Erasure cannot change an entry, so text that names no country stays out of it.
    return _country_codes().get(written.casefold(), "ZZ")


@cache
def _country_codes() -> dict[str, str]:
    known = {alias: codes[0] for alias, codes in get_global("territory_aliases").items() if len(codes) == 1}
    for language in _LANGUAGES.split():
        known |= {name: code for code, name in Locale(language).territories.items()}
    return {name.casefold(): code for name, code in known.items() if code.isalpha() and not name.isdigit()}
