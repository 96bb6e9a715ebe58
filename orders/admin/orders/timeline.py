"""One timeline for an order: its versions, and all that happened around them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from urllib.parse import urlsplit

from django.urls import reverse

from actors.models import DeadLetter, Ignored
from orders.admin.commands import narration
from orders.admin.commands.declared import label
from orders.admin.wording import counted
from orders.facts import Fact
from orders.models import IncomingMessage, Order, SentMail, Status, WebhookAttempt

_TITLES = {
    "accept": "Accepted before payment",
    "add_box": "A further box",
    "add_note": "Note",
    "allocate": "Stock allocated",
    "approve_refund": "Refund approved",
    "approve_return": "Return approved",
    "decline_return": "Return declined",
    "exchange": "Exchanged",
    "receive_items": "Returned goods booked in",
    "refund_return": "Return refunded",
    "replace": "Replacement ordered",
    "request_return": "Return requested",
    "take_over": "Value carried over",
    "withdraw_return": "Return withdrawn",
    "ask_warehouse": "Warehouse asked first",
    "cancel": "Cancelled",
    "cancel_remainder": "Remainder cancelled",
    "carry_in": "Money carried over",
    "close": "Nothing left with the customer",
    "complete": "Nothing left to wait for",
    "complete_payment": "Nothing left to pay",
    "confirm_recall": "Warehouse gave the units back",
    "confirm_refund": "Refund paid out",
    "correct_tracking": "Tracking corrected",
    "create": "Order placed",
    "credit": "Credit given",
    "decline_refund": "Refund declined",
    "deliver": "Delivered",
    "deliver_parcel": "Parcel delivered",
    "dispute_reported": "News of a dispute",
    "edit_address": "Customer details changed",
    "edit_lines": "Lines changed",
    "erase": "Customer erased",
    "explain_refund": "Refund explained",
    "extend_deadline": "Deadline extended",
    "fail_refund": "Refund failed",
    "import": "Imported",
    "give_way": "A count found too few units",
    "hold": "Put on hold",
    "move": "Moved to another state",
    "move_reservation": "Moved to another location",
    "parcel_scanned": "Parcel scanned",
    "parcel_troubled": "Parcel in trouble",
    "pay": "Paid",
    "payment_timeout": "Payment deadline passed",
    "recall": "Recalled from the warehouse",
    "receive_return": "Return received",
    "record_payment": "Payment recorded",
    "refund": "Refund requested",
    "refund_parcel": "Lost parcel refunded",
    "refund_reported": "News of a refund",
    "release": "Hold released",
    "reorder": "Ordered again",
    "request_failed": "Request not carried out",
    "request_payment": "Payment requested",
    "resend_mail": "Asked to send a mail again",
    "resend_parcel": "Lost parcel sent again",
    "send_to_warehouse": "Sent to the warehouse",
    "ship": "Parcel sent",
    "link_to_store": "Found in its store",
    "take_from_store": "Order placed in the store",
    "store_accepted": "Accepted in the store",
    "store_awaits_payment": "Awaiting payment in the store",
    "store_awaits_payment_again": "Awaiting payment in the store again",
    "store_cancelled": "Cancelled in the store",
    "store_cannot_refund": "Not refunded through the store",
    "store_disagrees": "Compared with the store",
    "store_edited": "Edited in the store",
    "store_followed_refund": "News of a refund in the store",
    "store_paid": "Paid in the store",
    "store_payment_failed": "Payment failed in the store",
    "store_refunded": "Refunded in the store",
    "store_shipped": "Shipped in the store",
    "strike_out": "Name of an erased customer struck out",
    "void_payment": "Payment voided",
    "void_carried": "Payment voided on the earlier order",
    "withdraw_recall": "Recall withdrawn",
    "write_off": "Written off",
    "states.move": "Moved by an operator",
}


@dataclass(frozen=True)
class Entry:
    at: datetime
    #: Decides its colour: step, note, mail, webhook, ignored or failure.
    kind: str
    title: str
    by: str = ""
    quote: str = ""
    details: list[str] = field(default_factory=list)
    #: The state that the order entered, and its name.
    state: tuple[str, str] | None = None
    link: str = ""


def title_of(command: str) -> str:
    return _TITLES.get(command) or label(command)


def entry_for(step: narration.Step) -> Entry:
    state = step.move and (step.move[1], dict(Status.choices).get(step.move[1], step.move[1]))
    details = [deed.past for deed in step.deeds]
    kind = "note" if step.command == "add_note" else "step"
    return Entry(step.at, kind, title_of(step.command), step.by, step.reason, details, state)


def _versions(order: Order, most: int) -> Iterator[Entry]:
    return map(entry_for, narration.steps(order, most=most))


def _mails(order: Order, most: int) -> Iterator[Entry]:
    for mail in SentMail.objects.filter(order=order).order_by("-sent_at")[:most]:
        yield Entry(mail.sent_at, "mail", f"E-mail sent: {mail.get_kind_display().lower()}")


def _webhooks(order: Order, most: int) -> Iterator[Entry]:
    for sent in WebhookAttempt.objects.filter(order=order).select_related("endpoint").order_by("-id")[:most]:
        # Only the host, since the rest of an address may be a secret that is not for all staff.
        what = f"{sent.event_type} to {urlsplit(sent.endpoint.url).hostname}"
        if sent.error:
            yield Entry(sent.at, "failure", f"Webhook failed: {what}", details=[f"Attempt {sent.number}: {sent.error}"])
        else:
            yield Entry(sent.at, "webhook", f"Webhook sent: {what}")


def _reports(order: Order, most: int) -> Iterator[Entry]:
    for report in IncomingMessage.objects.filter(order=order).defer("payload").order_by("-id")[:most]:
        fate = "" if report.status == IncomingMessage.Status.APPLIED else f"{report.status}: {report.reason}"
        repeats = report.repeats and f"It came {counted(report.repeats, 'more time')}."
        title = f"{report.provider.capitalize()} reported {report.kind}"
        yield Entry(report.received_at, "webhook", title, details=[text for text in (fate, repeats) if text])


def _leftovers(order: Order, most: int) -> Iterator[Entry]:
    address = {"actor": Order.actor_type.name, "tenant": order.tenant, "key": order.key}
    # What a provider reported has its own entry, which says why it was ignored.
    facts = [name for name, message in Order.actor_type.messages.items() if issubclass(message, Fact)]
    for ignored in Ignored.objects.filter(**address).exclude(name__in=facts).order_by("-id")[:most]:
        yield Entry(ignored.created_at, "ignored", f"Ignored: {label(ignored.name).lower()}", details=[ignored.reason])
    for dead in DeadLetter.objects.filter(**address).order_by("-id")[:most]:
        title = f"Failed after {counted(dead.attempts, 'attempt')}: {label(dead.name).lower()}"
        link = reverse("admin:actors_deadletter_change", args=[dead.id])
        yield Entry(dead.created_at, "failure", title, details=[dead.error], link=link)


_SOURCES: list[Callable[[Order, int], Iterator[Entry]]] = [_leftovers, _webhooks, _mails, _versions, _reports]


def entries(order: Order, most: int) -> list[Entry]:
    """Newest first."""
    found = [entry for source in _SOURCES for entry in source(order, most)]
    return sorted(found, key=lambda entry: entry.at, reverse=True)[:most]
