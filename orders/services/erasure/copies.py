"""Takes a person out of all that has been copied from an order: its history, events, answers, messages and mail.

The order must be locked, or a command could add a copy behind the one that is being scrubbed.
"""

from dataclasses import replace
from typing import Any

import msgspec

from actors.models import DeadLetter, FeedEvent, Ignored, Letter, OutboxJob, PendingEvent, Receipt
from orders import details, messages
from orders.models import BulkChunk, BulkResult, BulkRun, Order, PaymentClaim, SentMail
from orders.rules.erasing import Eraser
from orders.services import mail

_ORDER = Order.actor_type.name


def scrub(order: Order, eraser: Eraser) -> None:
    """`order` is as it was before its own rows were scrubbed."""
    address = {"actor": _ORDER, "tenant": order.tenant, "key": order.key}
    _scrub_history(order, eraser)
    _scrub_events(order, eraser)
    for receipt in Receipt.objects.filter(**address):
        _scrub_receipt(receipt, eraser)
    scrub_messages(eraser, **address)
    _rename_claims(order, eraser)
    jobs = OutboxJob.objects.filter(**address)
    if eraser.theirs:
        jobs.exclude(error=None).update(error="")
    # A job that is still queued may have written its mail, and have died before it could say so.
    keys = [*SentMail.objects.filter(order=order).values_list("id"), *jobs.values_list("idempotency_key")]
    for (key,) in keys:
        mail.forget(str(key), only_to=None if eraser.theirs else eraser.person.emails)


def scrub_bulk_runs(erasers: dict[int, Eraser]) -> None:
    """For all the orders at once, as no index leads from an order to its runs."""
    for chunk in BulkChunk.objects.filter(orders__overlap=list(erasers)).select_related("run"):
        # What staff typed is for the run's other orders too, so it loses only the name.
        eraser = replace(erasers[next(id for id in chunk.orders if id in erasers)], theirs=False)
        if (values := _scrubbed(chunk.run.values, eraser)) != chunk.run.values:
            BulkRun.objects.filter(id=chunk.run_id, values=chunk.run.values).update(values=values)
    for result in BulkResult.objects.filter(order__in=list(erasers)):
        BulkResult.objects.filter(id=result.id).update(reason=erasers[result.order_id].text(result.reason))


def _scrubbed(value: Any, eraser: Eraser) -> Any:
    """Any JSON, to any depth."""
    if isinstance(value, list):
        return [_scrubbed(item, eraser) for item in value]
    if isinstance(value, dict):
        return {name: _scrubbed(item, eraser) for name, item in value.items()} | eraser.changes(value)
    return value


def _keeping_the_reference(body: dict[str, Any], eraser: Eraser) -> Any:
    """For what has an order's reference at its top, and not a payment's."""
    return _scrubbed(body, eraser) | {name: body[name] for name in ("reference",) if name in body}


def _scrub_history(order: Order, eraser: Eraser) -> None:
    versions = list(Order.history.filter(id=order.id))
    # On somebody else's order, the customer's details go back only as far as the edit that took the person off it.
    theirs_from_here = eraser.theirs
    for version in versions:
        kept = []
        for change in version.history_changes or ():
            if change["child"] == "customers" and "old" in change:
                theirs_from_here = theirs_from_here or eraser.person.addressed_in(change["old"].get("email", ""))
                kept += [] if theirs_from_here else [change]
            else:
                kept.append(_scrubbed(change, eraser))
        version.history_changes = kept or None
        version.history_change_reason = "" if eraser.theirs else eraser.text(version.history_change_reason)
    Order.history.model.objects.bulk_update(versions, ["history_changes", "history_change_reason"], batch_size=500)


def _scrub_events(order: Order, eraser: Eraser) -> None:
    # In this order. The first waits for a sequencer that is moving an event, and the second then sees it.
    for table in PendingEvent, FeedEvent:
        for event in table.objects.select_for_update().filter(actor=_ORDER, actor_id=order.id):
            if (body := _keeping_the_reference(event.body, eraser)) != event.body:
                table.objects.filter(pk=event.pk).update(body=body)


def _scrub_receipt(receipt: Receipt, eraser: Eraser) -> None:
    """The receipt stays, or a late retry would be applied again."""
    outcome = msgspec.json.decode(receipt.outcome)
    if isinstance(view := outcome.get("view"), dict):
        theirs = eraser.theirs or eraser.person.addressed_in(view.get("email", ""))
        outcome["view"] = _keeping_the_reference(view, eraser) | (details.erased() if theirs else {})
    if failure := outcome.get("failure"):
        failure["message"] = eraser.text(failure["message"])
        for texts in failure.get("details", {}).get("errors", {}).values():
            texts[:] = map(eraser.text, texts)
    receipt.outcome = msgspec.json.encode(outcome).decode()
    receipt.save(update_fields=["outcome"])


def scrub_messages(eraser: Eraser, **which: Any) -> None:
    """One that is queued or parked may be about money, so it stays to be handled."""
    # In the order in which a letter moves. The lock waits for a worker that is taking it to one of the others.
    for letter in Letter.objects.select_for_update().filter(**which):
        Letter.objects.filter(pk=letter.pk).update(body=_scrubbed_message(letter.name, letter.body, eraser))
    for dead in DeadLetter.objects.filter(**which):
        error = dead.error.partition(":")[0] if eraser.theirs else eraser.text(dead.error)
        DeadLetter.objects.filter(pk=dead.pk).update(body=_scrubbed_message(dead.name, dead.body, eraser), error=error)
    for ignored in Ignored.objects.filter(**which):
        body = {} if eraser.theirs else _scrubbed_message(ignored.name, ignored.body, eraser)
        Ignored.objects.filter(pk=ignored.pk).update(body=body, reason=eraser.text(ignored.reason))


def _scrubbed_message(name: str, body: dict[str, Any], eraser: Eraser) -> Any:
    """Details are left out, not emptied, so that an edit of somebody else's order does not empty theirs."""
    if not eraser.theirs:
        return body if name == messages.Reorder.stored_name else _scrubbed(body, eraser)
    kept = {field: value for field, value in body.items() if field not in details.PERSONAL}
    scrub = _keeping_the_reference if name == messages.Reorder.stored_name else _scrubbed
    # A reason must not be blank, or the message could no longer be handled.
    return scrub(kept, eraser) | {field: "Erased." for field in ("reason", "text") if kept.get(field)}


def _rename_claims(order: Order, eraser: Eraser) -> None:
    """A claim is an actor whose key holds the payment's reference, and no message can change a key."""
    for payment in order.payments:
        if payment.provider and (reference := eraser.changes(vars(payment)).get("reference")):
            old, new = (PaymentClaim.key_of(payment.provider, one) for one in (payment.reference, reference))
            claim = PaymentClaim._base_manager.filter(tenant=order.tenant, key=old, holder__in=[order.key, ""])
            PaymentClaim.history.filter(id__in=list(claim.values_list("id", flat=True))).update(key=new)
            claim.update(key=new)
