"""Each order command by itself, from Python, on orders of 1, 3 and 500 lines."""

from collections.abc import Callable, Iterator
from datetime import timedelta
from functools import partial
from itertools import count

from django.utils import timezone

from actors import Message
from benchmarks import shop
from benchmarks.harness import Case, cases, rate, require
from orders import messages as m
from orders.models import Order
from orders.services import queries

Make = Callable[[Order], Message]
_numbers = count()

#: For each command, the commands that lead up to it and how to make it.
_COMMANDS: dict[str, tuple[str, Make]] = {
    "request_payment": ("", lambda o: m.RequestPayment()),
    "extend_deadline": ("request_payment", lambda o: m.ExtendDeadline(timezone.now() + timedelta(days=30))),
    "accept": ("", lambda o: m.Accept()),
    "pay": ("", lambda o: m.Pay(o.due)),
    "record_payment": ("", lambda o: m.RecordPayment(o.due - 1, "transfer", f"bank-{next(_numbers)}")),
    "write_off": ("record_payment", lambda o: m.WriteOff("Fee")),
    "void_payment": ("pay", lambda o: m.VoidPayment(o.payments[0].id, "Wrong order")),
    "refund": ("pay", lambda o: m.Refund("Late", 100)),
    "confirm_refund": ("pay refund", lambda o: m.ConfirmRefund(o.refunds[0].id)),
    "fail_refund": ("pay refund", lambda o: m.FailRefund(o.refunds[0].id, "Closed")),
    "cancel": ("pay", lambda o: m.Cancel("Unwanted")),
    "reorder": ("pay cancel", lambda o: m.Reorder(f"{o.key}-again")),
    "ship": ("pay", lambda o: m.Ship("DHL", f"T{o.id}")),
    "deliver": ("pay ship", lambda o: m.Deliver()),
    "deliver_parcel": ("pay ship", lambda o: m.DeliverParcel(o.shipments[0].id)),
    "correct_tracking": ("pay ship", lambda o: m.CorrectTracking(o.shipments[0].id, f"U{o.id}")),
    "resend_parcel": ("pay ship", lambda o: m.ResendParcel(o.shipments[0].id)),
    "refund_parcel": ("pay ship", lambda o: m.RefundParcel(o.shipments[0].id)),
    "receive_return": ("pay ship", lambda o: m.ReceiveReturn(restock=True, refund=True)),
    "hold": ("", lambda o: m.Hold("Check")),
    "release": ("hold", lambda o: m.Release(o.holds[0].id)),
    "edit_address": ("", lambda o: m.EditAddress(name="Somebody Else")),
    "edit_lines": ("pay", lambda o: m.EditLines([m.NewQuantity(o.lines[0].id, 2)])),
    "cancel_remainder": ("accept edit_lines ship_one", lambda o: m.CancelRemainder("Discontinued")),
    "add_note": ("", lambda o: m.AddNote("Called")),
}
_STEPS = {name: make for name, (_, make) in _COMMANDS.items()}
_STEPS["ship_one"] = lambda o: m.Ship(lines=[m.Packed(id=o.lines[0].id, quantity=1)])


def _run(name: str, ids: list[int]) -> float:
    before = queries.orders_by_id(shop.SHOP, ids)
    asks = [partial(order.self_ref.ask, _STEPS[name](order)) for order in before]
    speed = rate(len(asks), lambda: [ask() for ask in asks])
    after = queries.orders_by_id(shop.SHOP, ids)
    require(sum(new.version > old.version for old, new in zip(before, after, strict=True)), len(ids), "the changed")
    return speed


def _measure(name: str, lines: int) -> float:
    ids = shop.new_orders(200 if lines < 100 else 10, lines=lines)
    return [_run(step, ids) for step in [*_COMMANDS[name][0].split(), name]][-1]


def _cases() -> Iterator[Case]:
    for name in _COMMANDS:
        for lines in 1, 3, 500:
            yield Case(f"{name}_{lines}_lines", partial(_measure, name, lines))


cases.update({case.name: case for case in _cases()})
