"""What a command comes to: the money that moves, the mail that leaves and the records that are made.

It leaves out what only repeats typed text, such as a tracking number, since nobody needs to confirm that twice.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping

from django.db.models import Max
from django.utils.text import get_text_list

from actors.models import OutboxJob
from orders import money
from orders.admin.commands.declared import label
from orders.admin.commands.narration import Deed
from orders.admin.wording import counted
from orders.jobs import SendMail
from orders.models import MailSetting, Order, Refund, Status
from orders.models.parts import awaits_approval

#: Amounts and counts under keys such as "refunded:EUR" and "mail:paid", so that those of many orders add up.
Consequences = Mapping[str, int]

#: How to tell each of an order's figures if it rises, and with a minus if it falls.
_MONEY = {
    "total": ("raise", "the total by {}"),
    "-total": ("lower", "the total by {}"),
    "paid": ("record", "a payment of {}"),
    "-paid": ("void", "a payment of {}"),
    "credited": ("lower", "the price by {}"),
    "-credited": ("take back", "a credit of {}"),
    "written_off": ("write off", "{}"),
    "-written_off": ("reverse", "a write-off of {}"),
    "refunded": ("refund", "{}"),
    "-refunded": ("take back", "a refund of {}"),
    "waiting": ("ask", "for approval to refund {}"),
    "-waiting": ("end", "the wait of {} for approval"),
    "paid_out": ("mark", "{} as paid out"),
    "-paid_out": ("mark", "{} as not paid out"),
}
_WAREHOUSES = {
    "sent": ("make", "handover", "to a warehouse"),
    "recalled": ("send", "recall", "to a warehouse"),
    "waiting": ("leave", "request", "to wait for a warehouse's answer"),
    "given_up": ("confirm", "recall", "for a warehouse"),
}
_MAIL_TOPICS = {"paid": "payment", "shipped": "parcel", "cancelled": "cancellation"}


def _figures(order: Order) -> Counter[str]:
    figures = Counter({name: getattr(order, name) for name in ("total", "paid", "credited", "written_off", "refunded")})
    for refund in Order.refunds.peek(order):
        if refund.status == Refund.Status.SUCCEEDED:
            figures["paid_out"] += refund.amount
        elif awaits_approval(refund):
            figures["waiting"] += refund.amount
            figures["refunded"] -= refund.amount
    return figures


class Watch:
    """Start one in a transaction, send commands, and then ask what they have come to."""

    def __init__(self) -> None:
        self._last_job = OutboxJob.objects.aggregate(id=Max("id"))["id"] or 0

    def between(self, before: Iterable[Order], after: list[Order]) -> dict[int, Consequences]:
        """By the id of each order in `after`. One that is not in `before` has been placed."""
        earlier, mails = {order.id: order for order in before}, self._mails(after)
        return {order.id: dict(_changes(earlier.get(order.id), order) + mails[order.id]) for order in after}

    def _mails(self, orders: list[Order]) -> dict[int, Counter[str]]:
        # A payment may be carried on to a replacement that exists already, whose mail then counts for the original.
        named = {(o.tenant, key): o for o in orders for one in Order.returns.peek(o) for key in one.replacements}
        named |= {(o.tenant, o.key): o for o in orders}
        tenants = {order.tenant for order in orders}
        silenced = set(MailSetting.objects.filter(shop__in=tenants, enabled=False).values_list("shop", "kind"))
        jobs = OutboxJob.objects.filter(id__gt=self._last_job, name=SendMail.stored_name, tenant__in=tenants)
        mails: dict[int, Counter[str]] = defaultdict(Counter)
        # Asking for `body__kind` would leave an exception behind in Django, whose frames keep the orders in memory.
        for tenant, key, body in jobs.values_list("tenant", "key", "body"):
            order, kind = named.get((tenant, key)), body["kind"]
            # Nobody is thanked for an order that took no money.
            if order and (tenant, kind) not in silenced and (kind != "paid" or order.paid):
                mails[order.id][f"mail:{kind}"] += 1
        return mails


def _changes(before: Order | None, after: Order) -> Counter[str]:
    was, now = _figures(before) if before else Counter[str](), _figures(after)
    changes = Counter({f"{name}:{after.currency}": amount for name, amount in (now - was).items()})
    changes.update({f"-{name}:{after.currency}": amount for name, amount in (was - now).items()})
    if before is None:
        changes[f"order:{after.tenant}"] = 1
    else:
        changes["parcel:"] = len(Order.shipments.peek(after)) - len(Order.shipments.peek(before))
        changes.update({f"warehouse:{what}": count for what, count in (_asked(after) - _asked(before)).items()})
        changes[f"state:{after.status}"] = int(after.status != before.status)
    return changes


def _asked(order: Order) -> Counter[str]:
    """A request is confirmed too, or staff could take it that what they asked for has been done."""
    states = Counter(one.status for one in Order.handovers.peek(order))
    states["sent"] = len(Order.handovers.peek(order))
    states["waiting"] = any(one.command for one in order.open_handovers)
    return Counter({what: int(states[what]) for what in _WAREHOUSES})


def _of_kind(consequences: Consequences, kind: str) -> list[tuple[str, int]]:
    parts = ((key.partition(":"), number) for key, number in sorted(consequences.items()))
    return [(detail, number) for (name, _, detail), number in parts if name == kind]


def money_moved(consequences: Consequences, *, orders: int = 1) -> Iterator[Deed]:
    for figure, (verb, what) in _MONEY.items():
        if amounts := [money.show(amount, currency) for currency, amount in _of_kind(consequences, figure)]:
            wording = what.replace("a payment", "payments") if orders > 1 else what
            yield Deed(verb, wording.format(" plus ".join(amounts)))


def records_made(consequences: Consequences, *, orders: int = 1) -> Iterator[Deed]:
    for _, parcels in _of_kind(consequences, "parcel"):
        yield Deed("send", counted(parcels, "parcel"))
    yield from with_warehouses(consequences)
    yield from moves(consequences, orders=orders)


def with_warehouses(consequences: Consequences) -> Iterator[Deed]:
    for what, count in _of_kind(consequences, "warehouse"):
        verb, noun, rest = _WAREHOUSES[what]
        yield Deed(verb, f"{counted(count, noun)} {rest}")


def moves(consequences: Consequences, *, orders: int = 1) -> Iterator[Deed]:
    for state, count in _of_kind(consequences, "state"):
        yield Deed("move", f"{counted(count, 'order') if orders > 1 else 'the order'} to {Status(state).label}")


def mail_sent(consequences: Consequences, *, orders: int = 1) -> Iterator[Deed]:
    mails = [(_MAIL_TOPICS.get(kind) or label(kind).lower(), count) for kind, count in _of_kind(consequences, "mail")]
    if orders > 1:
        yield from (Deed("send", f"{counted(count, 'e-mail')} about the {topic}") for topic, count in mails)
    elif mails:
        yield Deed("e-mail", f"the customer ({get_text_list([topic for topic, _ in mails], 'and')})")


def deeds(consequences: Consequences, *, orders: int = 1) -> list[Deed]:
    return [deed for tell in (money_moved, records_made, mail_sent) for deed in tell(consequences, orders=orders)]
