"""What the state alone does not tell about an order."""

from django.utils import timezone

from orders import money
from orders.admin.orders.work_queues import SOON
from orders.models import Order, Refund, Return, Shipment
from orders.rules import guards
from orders.services import cautions
from orders.status import AWAITING_PAYMENT, NEW, RETURNED, SHIPPED, TO_SHIP


def progress(order: Order) -> list[tuple[str, str]]:
    """Each badge's tone and text."""
    waiting = order.status in (NEW, AWAITING_PAYMENT)
    refunding = any(refund.status == Refund.Status.REQUESTED for refund in order.refunds)
    unapproved = any(refund.awaits_approval for refund in order.refunds)
    paid_back = any(refund.counts and not refund.chargeback and refund.status != "carried" for refund in order.refunds)
    came_back = any(line.returned for line in Order.lines.peek(order))
    returns = {one.status for one in order.returns if one.is_open}
    recalled, overtaken = guards.recalled(order), any(one.overtaken for one in Order.handovers.peek(order))
    badges = [
        (order.open_holds, "bad", "On hold"),
        (any(parcel.status == Shipment.Status.TROUBLE for parcel in order.shipments), "bad", "Parcel trouble"),
        (recalled, "warn", "Waits for the warehouse"),
        (overtaken and order.status in (*TO_SHIP, SHIPPED), "bad", "Shipped despite a recall"),
        (order.open_handovers and not recalled, "info", "With the warehouse"),
        (order.owed, "bad", "Refund failed"),
        (any(refund.unexplained for refund in order.refunds), "warn", "Refund to explain"),
        (order.deadline_at and order.deadline_at < timezone.now() + SOON, "warn", "Due soon"),
        (cautions.lacks_an_address(order), "warn", "No address"),
        (waiting and order.kept, "warn", "Partly paid"),
        (order.due and not waiting, "warn", f"{money.show(order.due, order.currency)} due"),
        (order.status in TO_SHIP and order.shipments, "info", "Partly shipped"),
        (
            order.status != RETURNED and came_back,
            "info",
            "Partly returned",
        ),
        (returns, "warn", "Return requested" if Return.Status.REQUESTED in returns else "Return under way"),
        (refunding, "warn", "Refund to approve" if unapproved else "Refund under way"),
        (paid_back and not refunding, "plain", "Partly refunded" if order.kept else "Refunded"),
        (any(refund.chargeback and refund.counts for refund in order.refunds), "bad", "Charged back"),
    ]
    return [(tone, text) for applies, tone, text in badges if applies]
