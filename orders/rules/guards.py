"""Conditions on an order. One with a refusal guards a transition; the others decide whether it moves."""

from actors import IllegalTransition, guard, now
from orders import refusals
from orders.models.parts import Hold, awaits_approval, on_its_way, units_out
from orders.models.record import OrderRecord as Order
from orders.models.returns import Return, is_open
from orders.rules import on_delivery
from orders.status import ACCEPTED, AWAITING_PAYMENT, NEW


def _holds(order: Order) -> str:
    """Without their reasons, which staff typed: a refusal is stored where erasure does not look."""
    return f"The order is on hold. Open holds: {', '.join(hold.kind for hold in order.open_holds)}."


@guard(refusals.OnHold, _holds)
def not_held(order: Order) -> bool:
    return not order.open_holds


@guard(refusals.OnHold, _holds)
def held_only_for_the_remainder(order: Order) -> bool:
    """Dropping what has not left is the way out of a hold for its stock, its price or its refund."""
    return all(hold.kind in (Hold.Kind.STOCK, Hold.Kind.BALANCE, Hold.Kind.REFUNDED) for hold in order.open_holds)


@guard(refusals.OnHold, _holds)
def not_held_or_with_warehouse(order: Order) -> bool:
    """A warehouse may hear of a hold too late, and its parcel must be recorded all the same."""
    return not order.open_holds or bool(order.open_handovers)


@guard(refusals.NotWithWarehouse)
def with_warehouse(order: Order) -> bool:
    return bool(order.open_handovers)


@guard(refusals.WithWarehouse, lambda order: "A warehouse has all that is left to ship already.")
def something_to_hand_over(order: Order) -> bool:
    handed = sum(sum(handover.units.values()) for handover in order.open_handovers)
    return not handed or handed < order.units_to_ship


@guard(refusals.RecallPending)
def no_request_waits(order: Order) -> bool:
    return not order.waiting_request


@guard(refusals.NoRecall)
def recalled(order: Order) -> bool:
    return any(handover.status == handover.Status.RECALLED for handover in order.open_handovers)


@guard(refusals.NoRecall, lambda order: "Nobody has asked for a recall. One for a hold ends when that is released.")
def recall_asked_for(order: Order) -> bool:
    return any(handover.command for handover in order.open_handovers)


@guard(refusals.NotOnHold)
def held(order: Order) -> bool:
    return bool(order.open_holds)


@guard(refusals.AlreadyShipped)
def nothing_shipped(order: Order) -> bool:
    return not something_sent(order)


@guard(refusals.NothingShipped)
def partly_shipped(order: Order) -> bool:
    return something_sent(order)


@guard(refusals.NothingToShip)
def something_to_ship(order: Order) -> bool:
    return order.units_to_ship > 0


@guard(IllegalTransition)
def something_out(order: Order) -> bool:
    return something_sent(order) and any(map(units_out, Order.lines.peek(order)))


@guard(IllegalTransition)
def something_sent(order: Order) -> bool:
    return bool(Order.shipments.peek(order))


@guard(refusals.NoOpenReturn)
def return_open(order: Order) -> bool:
    return any(map(is_open, Order.returns.peek(order)))


@guard(refusals.NoOpenReturn)
def return_requested(order: Order) -> bool:
    return any(one.status == Return.Status.REQUESTED for one in Order.returns.peek(order))


@guard(refusals.NoOpenReturn)
def return_awaited(order: Order) -> bool:
    return any(line.awaited for one in Order.returns.peek(order) for line in one.lines)


@guard(refusals.NothingReceived)
def return_to_settle(order: Order) -> bool:
    return any(line.to_settle for one in Order.returns.peek(order) if is_open(one) for line in one.lines)


@guard(refusals.NothingReceived)
def something_to_exchange(order: Order) -> bool:
    return return_open(order) or any(line.returned for line in Order.lines.peek(order))


@guard(refusals.Disputed)
def undisputed(order: Order) -> bool:
    """Releasing a dispute's hold does not decide it. Only an imported one may not say how far it has got."""
    disputes = {hold.reference: hold for hold in Order.holds.peek(order) if hold.kind == Hold.Kind.DISPUTE}
    return all(
        hold.stage in ("won", "lost", "inquiry_closed") if hold.stage else hold.released_at
        for hold in disputes.values()
    )


@guard(refusals.CashNotRecorded)
def cash_recorded(order: Order) -> bool:
    """Or the debt would move to the new order, whose parcel would collect what the customer has paid already."""
    return not (on_delivery.is_due(order) and on_delivery.payable_parcels(order))


@guard(refusals.RefundUnexplained)
def refunds_explained(order: Order) -> bool:
    return not refund_unexplained(order)


@guard(refusals.NoOpenParcel)
def parcel_on_its_way(order: Order) -> bool:
    return any(map(on_its_way, Order.shipments.peek(order)))


@guard(refusals.RefundTooLarge)
def money_kept(order: Order) -> bool:
    return order.kept > 0


@guard(refusals.NoPayment)
def payment_booked(order: Order) -> bool:
    return order.paid > 0


@guard(refusals.NoOpenRefund)
def refund_awaits_staff(order: Order) -> bool:
    return order.refunded > 0 and any(refund.awaits_staff for refund in order.refunds)


@guard(refusals.NoOpenRefund, lambda order: "No refund is waiting for approval.")
def refund_awaits_approval(order: Order) -> bool:
    return order.refunded > 0 and any(map(awaits_approval, Order.refunds.peek(order)))


@guard(refusals.NothingToExplain)
def refund_unexplained(order: Order) -> bool:
    return any(refund.unexplained for refund in Order.refunds.peek(order))


def price_left(order: Order) -> int:
    """The most that can still be credited."""
    return order.total - order.credited


@guard(refusals.CreditTooLarge)
def something_to_credit(order: Order) -> bool:
    return price_left(order) > 0


@guard(refusals.NothingDue)
def money_due(order: Order) -> bool:
    return order.due > 0


@guard(refusals.Erased)
def customer_known(order: Order) -> bool:
    return not Order.customers.columns(order)[0].erased


@guard(refusals.NoEmail)
def email_known(order: Order) -> bool:
    return bool(Order.customers.columns(order)[0].email)


@guard(refusals.NothingToMail)
def has_news(order: Order) -> bool:
    """Something has happened that customers are told of."""
    return order.status not in (NEW, ACCEPTED) or order.refunded > 0 or bool(Order.shipments.peek(order))


@guard(refusals.StoreOrder)
def deadline_is_ours(order: Order) -> bool:
    return not order.channel


def covered(order: Order) -> bool:
    """No more is due, and either money has come in or the order was waiting only for that."""
    return order.balance <= 0 and (order.paid > 0 or order.status == AWAITING_PAYMENT)


def nothing_due(order: Order) -> bool:
    return not order.due


def overdue(order: Order) -> bool:
    return order.deadline_at is not None and order.deadline_at <= now()


def deadline_enforced(order: Order) -> bool:
    return order.deadline_at is None


def all_sent(order: Order) -> bool:
    """An order whose every unit was dropped has not been sent. It is there to be cancelled."""
    if order.units_to_ship or order.open_holds:
        return False
    return something_sent(order) or any(
        not line.requires_shipping and line.quantity for line in Order.lines.peek(order)
    )


def nothing_to_ship(order: Order) -> bool:
    return not order.units_to_ship


def all_arrived(order: Order) -> bool:
    return not parcel_on_its_way(order) and not all_back(order)


def all_back(order: Order) -> bool:
    """Units were sent, and none is with the customer or on its way."""
    return something_sent(order) and not something_out(order)


def all_lost(order: Order) -> bool:
    """Nothing that was sent has reached the customer, or will."""
    return all_back(order) and not any(line.returned for line in order.lines)
