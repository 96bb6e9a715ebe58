"""Removes a customer's personal details from wherever they are stored. States and money stay as they are.

Whatever staff typed about the customer's orders goes too, since notes and reasons quote people.
"""

from typing import Any

import msgspec
from django.db import transaction
from django.db.models import QuerySet
from django.dispatch import Signal

from actors import Command, execute
from actors.models import DeadLetter, FeedEvent, Ignored, OutboxJob, PendingEvent, Receipt
from orders import details, mail, search
from orders.messages import EditAddress, Erase
from orders.models import Customer, Order, SentMail, UnmatchedPayment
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
    for outcome in execute([Command(Order, Erase(), tenant=tenant, id=id, by=by, user_id=user_id) for id in ids]):
        outcome.check()
    orders = list(Order.objects.filter(tenant=tenant, id__in=ids))
    theirs = {"actor": Order.actor_type.name, "tenant": tenant, "key__in": [order.key for order in orders]}
    _scrub_history(Order.history.filter(id__in=ids), reasons=True)
    _scrub_events(ids)
    for receipt in Receipt.objects.filter(**theirs):
        _scrub_receipt(receipt)
    Ignored.objects.filter(**theirs).update(body={})
    OutboxJob.objects.filter(**theirs, error__isnull=False).update(error="")
    for letter in DeadLetter.objects.filter(**theirs):
        _scrub_dead_letter(letter)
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
    """They belong to no order, so they are known only by naming the customer."""
    details = Customer.objects.filter(order__in=ids).values_list("email", "name")
    names = [set(fold(text).replace(",", " ").split()) for pair in details for text in pair if text.strip()]
    for payment in UnmatchedPayment.objects.filter(shop=tenant).exclude(payer="", purpose=""):
        words = set(fold(f"{payment.payer} {payment.purpose}").replace(",", " ").split())
        if any(name <= words for name in names):
            UnmatchedPayment.objects.filter(id=payment.id).update(payer="", purpose="", note="")


def _scrub_history(versions: Any, *, reasons: bool) -> None:
    scrubbed = list(versions)
    for version in scrubbed:
        changes = [
            change for change in version.history_changes or () if change["child"] != "customers" or "old" not in change
        ]
        for values in (change.get(side) or {} for change in changes for side in ("old", "new")):
            if "reason" in values:
                values["reason"] = ""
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
        for row in *view.get("holds", ()), *view.get("refunds", ()):
            row["reason"] = ""
    receipt.outcome = msgspec.json.encode(outcome).decode()
    receipt.save(update_fields=["outcome"])


def _scrub_dead_letter(letter: DeadLetter) -> None:
    """It may be about money, so it stays to be replayed."""
    blanks = details.erased() | {"reason": "Erased.", "text": "Erased."}
    letter.body = {field: blanks.get(field, value) for field, value in letter.body.items()}
    letter.error = letter.error.partition(":")[0]
    letter.save(update_fields=["body", "error"])
