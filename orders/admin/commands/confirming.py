"""A confirmation binds: a page does what it announced, or nothing.

`rehearse` does the work in a transaction that is rolled back, and gives an `Announcement`. The page shows that with
`preview.html`, which also holds its seal. `carry_out` does the work again, and commits only if the seal is the same.
"""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass

import msgspec
from django.db import transaction
from django.utils.text import get_text_list

from actors import Outcome, Refused
from orders import money
from orders.admin.commands import consequences, narration
from orders.admin.commands.consequences import Consequences, Watch
from orders.admin.commands.narration import Deed
from orders.admin.wording import counted
from orders.models import Order, Reordering, Stock
from orders.services import cautions, queries

#: Sends commands to one order. It raises a refusal, or gives the outcome that holds it.
Work = Callable[[], Outcome | None]


@dataclass(frozen=True)
class Announcement:
    text: str
    #: Empty if no money moves, no mail leaves and no record is made. Such work needs no confirmation.
    seal: str
    #: What will look wrong afterwards, and does not now.
    warnings: tuple[str, ...] = ()


class Unconfirmed(Refused):
    """Nothing has been done yet. Check what this will do, and send it again to go ahead."""


def seal_of(*parts: object) -> str:
    return hashlib.sha256(msgspec.json.encode(parts, order="sorted")).hexdigest()[:32] if any(parts) else ""


def rehearse(order: Order | None, work: Work) -> Announcement:
    """The order is as it stands, or None if the work places one. Raises the work's refusal."""
    with transaction.atomic():
        watch, shelf, known = Watch(), _on_hand(order), cautions.of(order) if order else []
        if outcome := work():
            outcome.check()
        touched = _touched(order, outcome)
        found = watch.between([order] if order else [], touched)
        deeds = [deed for after in touched for deed in _deeds(order, after, found[after.id])]
        if (restocked := _on_hand(order) - shelf) > 0:
            deeds.append(Deed("put", f"{counted(restocked, 'unit')} back in stock"))
        deeds += [deed for each in found.values() for deed in consequences.mail_sent(each)]
        warnings = tuple(one.text for after in touched for one in cautions.of(after) if one not in known)
        transaction.set_rollback(True)
    if deeds:
        text = f"This {get_text_list([deed.present for deed in deeds], 'and')}."
    else:
        recorded = order and touched[0].version > order.version
        text = "This goes on the order's timeline." if recorded else "This changes nothing."
    return Announcement(text, seal_of(*found.values()), warnings)


def carry_out(order: Order | None, work: Work, seal: str) -> Outcome | None:
    """Raises `Unconfirmed` or the work's refusal, and then nothing has been done."""
    with transaction.atomic():
        watch, outcome = Watch(), work()
        # A repeat was checked the first time. A refusal commits too, for the timers that fell due ahead of it.
        if not (outcome and (outcome.replayed or outcome.error)):
            found = watch.between([order] if order else [], _touched(order, outcome))
            if seal_of(*found.values()) != seal:
                raise Unconfirmed
    return outcome and outcome.check()


def _touched(order: Order | None, outcome: Outcome | None) -> list[Order]:
    """As they now stand: the order, and any that the work has placed."""
    if order is None:
        return list(queries.each_order([outcome.id] if outcome and outcome.id else []))
    placed = Reordering.objects.filter(tenant=order.tenant, original=order.key, version__gt=order.version)
    successors = Order.objects.filter(tenant=order.tenant, key__in=placed.values("successor"))
    return list(queries.each_order([order.id, *successors.values_list("id", flat=True)]))


def _deeds(before: Order | None, after: Order, found: Consequences) -> list[Deed]:
    if before is None or before.id != after.id:
        total = money.show(after.total, after.currency)
        tax = f", of which {money.show(after.tax, after.currency)} is tax" if after.tax else ""
        paid = f", with {money.show(after.paid, after.currency)} paid" if after.paid else ""
        due = f" and {money.show(after.due, after.currency)} due" if after.paid and after.due else ""
        refunds = {key: amount for key, amount in found.items() if key.startswith(("refunded:", "waiting:"))}
        placed = Deed("place", f"order {after.key} in {after.shop} for {total}{tax}{paid}{due}")
        held = [Deed("hold", f"it ({hold.reason.rstrip('.')})") for hold in after.open_holds]
        return [placed, *held, *consequences.money_moved(refunds)]
    told = [deed for step in reversed(narration.steps(after, after=before.version)) for deed in step.deeds]
    if after.owed > before.owed:
        told.append(Deed("leave", f"{money.show(after.owed, after.currency)} owed to the customer"))
    return [*told, *consequences.moves(found)]


def _on_hand(order: Order | None) -> int:
    if order is None:
        return 0
    shelf = Stock.objects.filter(tenant=order.tenant, key__in={line.sku for line in order.lines})
    return sum(shelf.values_list("on_hand", flat=True))
