"""Removes a customer's personal details from wherever they are stored. States and money stay as they are.

Whatever staff typed about the customer's orders goes too, since notes and reasons quote people.
"""

from typing import Any

import msgspec
from django.db import transaction
from django.db.models import QuerySet
from django.dispatch import Signal

from actors import Command
from actors.models import DeadLetter, FeedEvent, Ignored, Letter, OutboxJob, PendingEvent, Receipt
from orders import details
from orders.messages import EditAddress, Erase
from orders.models import Customer, Order, SentMail, Share, UnmatchedPayment
from orders.services import mail, queries, search
from orders.text import fold

#: Sent inside the transaction with `orders`, for whatever else keeps personal details about them.
erasing = Signal()


def orders_of(tenant: str, email: str) -> QuerySet[Order]:
    theirs = Customer.objects.filter(search__contains=fold(email), email__iexact=email)
    return Order.objects.filter(tenant=tenant, id__in=theirs.values("order"))


def erase_customer(tenant: str, email: str, *, by: str = "", user_id: object = None) -> int:
    """Erase every order of the shop that has this e-mail address, in any case. Returns how many."""
    if not (email := email.strip()):
        return 0
    with transaction.atomic():
        # Such a message may be for an order that does not exist, or that is somebody else's.
        _scrub_messages(actor=Order.actor_type.name, tenant=tenant, body__email__iexact=email)
        _forget_former_address(tenant, email)
        return erase_orders(tenant, [order.id for order in orders_of(tenant, email)], by=by, user_id=user_id)


def erase_customer_of(tenant: str, reference: str, *, by: str = "") -> int:
    """For a customer who may have given no e-mail address."""
    order = search.by_reference(tenant, reference)
    if order is None:
        return 0
    return erase_customer(tenant, order.customer.email, by=by) or erase_orders(tenant, [order.id], by=by)


@transaction.atomic
def erase_orders(tenant: str, ids: list[int], *, by: str = "", user_id: object = None) -> int:
    """The command comes early, so that the orders are locked while their past is scrubbed."""
    _scrub_unmatched_payments(tenant, ids)
    commands = [Command(Order, Erase(), tenant=tenant, id=id, by=by, user_id=user_id) for id in ids]
    for outcome in queries.execute_in_portions(commands, ids):
        outcome.check()
    orders = list(Order.objects.filter(tenant=tenant, id__in=ids))
    theirs = {"actor": Order.actor_type.name, "tenant": tenant, "key__in": [order.key for order in orders]}
    _scrub_history(Order.history.filter(id__in=ids), reasons=True)
    _scrub_events(ids)
    for receipt in Receipt.objects.filter(**theirs):
        _scrub_receipt(receipt)
    _scrub_messages(**theirs)
    OutboxJob.objects.filter(**theirs, error__isnull=False).update(error="")
    erasing.send(Order, orders=orders)
    for message_id in SentMail.objects.filter(order__in=ids).values_list("message_id", flat=True):
        mail.forget(message_id)
    return len(orders)


def _forget_former_address(tenant: str, email: str) -> None:
    """An order that was readdressed to somebody else stays theirs, and loses only its record of the change."""
    edits = Order.history.filter(tenant=tenant, history_command=EditAddress.stored_name)
    ids = list(
        edits.filter(history_changes__icontains=msgspec.json.encode(email).decode()).values_list("id", flat=True)
    )
    _scrub_history(edits.filter(id__in=ids), reasons=False)
    keys = Order.objects.filter(id__in=ids).values("key")
    for receipt in Receipt.objects.filter(
        actor=Order.actor_type.name, tenant=tenant, key__in=keys, outcome__icontains=email
    ):
        _scrub_receipt(receipt)


def _scrub_unmatched_payments(tenant: str, ids: list[int]) -> None:
    """Those that are on none of the orders are known only by naming the customer."""
    theirs = list(Share.objects.filter(order__in=ids, undone_at=None).values_list("credit_id", flat=True))
    known = {text for customer in Customer.objects.filter(order__in=ids) for text in _names_of(customer)}
    names = [words for text in known if (words := set(fold(text).replace(",", " ").split()))]
    for payment in UnmatchedPayment.objects.filter(shop=tenant).exclude(payer="", purpose="").iterator():
        words = set(fold(f"{payment.payer} {payment.purpose}").replace(",", " ").split())
        if any(name <= words for name in names):
            theirs.append(payment.id)
    UnmatchedPayment.objects.filter(id__in=theirs).update(payer="", purpose="")
    Share.objects.filter(credit__in=theirs).update(note="")


def _names_of(customer: Customer) -> list[str]:
    addresses = filter(None, [customer.shipping_address, customer.billing_address])
    return [customer.email, customer.name, *(address.name for address in addresses)]


def _scrub_row(values: dict[str, Any]) -> None:
    """Of a line, a hold or a refund, wherever it has been copied to."""
    blanks: dict[str, Any] = {"reason": "", "metadata": {}}
    values |= {name: blank for name, blank in blanks.items() if name in values}


def _scrub_rows(holder: dict[str, Any]) -> None:
    for rows in holder.values():
        for row in rows if isinstance(rows, list) else ():
            if isinstance(row, dict):
                _scrub_row(row)


def _scrub_history(versions: Any, *, reasons: bool) -> None:
    scrubbed = list(versions)
    for version in scrubbed:
        changes = [
            change for change in version.history_changes or () if change["child"] != "customers" or "old" not in change
        ]
        for values in (change.get(side) or {} for change in changes for side in ("old", "new")):
            _scrub_row(values)
        version.history_changes = changes or None
        version.history_change_reason = "" if reasons else version.history_change_reason
    Order.history.model.objects.bulk_update(scrubbed, ["history_changes", "history_change_reason"], batch_size=500)


def _scrub_events(ids: list[int]) -> None:
    # In this order. The first waits for a sequencer that is moving an event, and the second then sees it.
    for table in PendingEvent, FeedEvent:
        for event in table.objects.select_for_update().filter(
            actor=Order.actor_type.name, actor_id__in=ids, body__has_key="reason"
        ):
            table.objects.filter(pk=event.pk).update(body=event.body | {"reason": ""})


def _scrub_receipt(receipt: Receipt) -> None:
    """The receipt stays, or a late retry would be applied again."""
    outcome = msgspec.json.decode(receipt.outcome)
    if view := outcome.get("view"):
        view |= details.erased()
        _scrub_rows(view)
    receipt.outcome = msgspec.json.encode(outcome).decode()
    receipt.save(update_fields=["outcome"])


def _scrub_messages(**which: Any) -> None:
    """One that is queued or parked may be about money, so it stays to be handled."""
    # In the order in which a letter moves. The lock waits for a worker that is taking it to one of the others.
    for letter in Letter.objects.select_for_update().filter(**which):
        Letter.objects.filter(pk=letter.pk).update(body=_scrubbed_message(letter.body))
    for dead in DeadLetter.objects.filter(**which):
        error = dead.error.partition(":")[0]
        DeadLetter.objects.filter(pk=dead.pk).update(body=_scrubbed_message(dead.body), error=error)
    Ignored.objects.filter(**which).update(body={})


def _scrubbed_message(body: dict[str, Any]) -> dict[str, Any]:
    """Details are left out, not emptied, so that an edit of somebody else's order does not empty theirs."""
    kept = {field: value for field, value in body.items() if field not in details.PERSONAL}
    _scrub_rows(kept)
    return kept | {field: "Erased." for field in ("reason", "text") if kept.get(field)}
