"""The one way in for what providers report, whether by webhook, poll or call. It calls nobody."""

import json
from datetime import timedelta
from typing import Any, TypeAlias

import msgspec
from django.db import transaction
from django.db.models import Exists, F, OuterRef, Q, QuerySet
from django.dispatch import receiver
from django.utils import timezone

from actors import Attempt, Command, Outcome, Prepared, Refused, Statement, enqueue, execute, insert, query
from actors.errors import NotYet
from orders.facts import Verdict
from orders.jobs import ApplyKept, IdentifyPayment
from orders.mentions import Person
from orders.messages import PaymentTimeout
from orders.models import IncomingMessage, Order, PaymentAttempt, ProviderAccount, Tracker
from orders.models.claim import Claim, PaymentClaim
from orders.providers import evidence, routing
from orders.providers.reports import Evidence, Notice, PaymentReport, Report, ScanReport
from orders.providers.watching import engine_now
from orders.services.erasure import erasing

Source: TypeAlias = IncomingMessage.Source
Status: TypeAlias = IncomingMessage.Status

#: Long enough for a shop that records its parcels late, and shorter than carriers take to use a number again.
KEEP_FOR = timedelta(days=14)


@transaction.atomic
def receive(account: ProviderAccount, notice: Notice, source: Source) -> Verdict:
    """Store it and apply it, or neither."""
    if (message := _store(account, notice, source)) is None:
        if source == Source.WEBHOOK:
            first = IncomingMessage.objects.filter(
                shop=account.shop_id, provider=account.provider, message_id=notice.id
            )
            first.update(repeats=F("repeats") + 1)
        return Verdict("ignored", "It is a duplicate.")
    report = notice.report
    message.payload = "" if notice.payload is None else json.dumps(notice.payload)
    verdict = _apply(account, message, report)
    if verdict.status == "kept" and isinstance(report, PaymentReport) and report.missing_id and message.order:
        identify = IdentifyPayment(account.provider, report.payment[0])
        enqueue([(message.order.self_ref.address, message.order.version, identify)])
    # Even a report that changes nothing may give a payment's other id, for which a kept one waits.
    tells_more = verdict.status == "applied" or (verdict.status == "ignored" and message.alias)
    if tells_more and message.order_id and not isinstance(report, ScanReport):
        apply_kept(account, message.order_id)
    return verdict


def set_aside(account: ProviderAccount, notice: Notice, source: Source) -> None:
    """Keep one that `receive` has failed on, so that it is tried again and holds up no other."""
    order_id = evidence.order_in(account, notice.report) if isinstance(notice.report, Evidence) else None
    _store(account, notice, source, status=Status.KEPT, reason="Applying it failed. See the log.", order_id=order_id)


def _store(account: ProviderAccount, notice: Notice, source: Source, **values: Any) -> IncomingMessage | None:
    """None if it has been stored before."""
    report = notice.report
    ids: list[str] = [report.tracking_number] if isinstance(report, ScanReport) else getattr(report, "payment", [])
    subject, alias, *_ = [*ids, "", ""]
    sender: dict[str, Any] = {"shop_id": account.shop_id, "provider": account.provider, "message_id": notice.id}
    values |= {"source": source, "kind": notice.kind, "subject": subject, "alias": alias}
    values |= {"report": msgspec.to_builtins(report)}
    message = IncomingMessage(**sender, **values)
    return message if insert(message) else None


def record(account: ProviderAccount, report: Report, source: Source) -> Verdict:
    """For an answer that we asked for."""
    return receive(account, Notice(type(report).__name__.removesuffix("Report").lower(), report), source)


def apply_kept(account: ProviderAccount, order_id: int | None = None) -> int:
    """Try again the kept messages whose payment or parcel is now known, for one order or all. Returns how many went."""
    if not _any_kept(account.shop_id):
        return 0
    kept = IncomingMessage.objects.filter(shop=account.shop_id, provider=account.provider, status=Status.KEPT)
    scope = Q(order=order_id) if order_id else Q(order__isnull=False)
    paid = routing.payments_with(account).filter(scope, reference__in=[OuterRef("subject"), OuterRef("alias")])
    sent = routing.parcels_numbered(account.shop_id, OuterRef("subject")).filter(scope)
    done, failure = 0, None
    for id in kept.filter(scope | Exists(paid) | Exists(sent)).order_by("id").values_list("id", flat=True):
        try:
            with transaction.atomic():
                for message in kept.filter(id=id).select_for_update(skip_locked=True):
                    _apply(account, message, msgspec.convert(message.report, Report))
                    done += message.status != Status.KEPT
        except Exception as error:
            failure = error
    # Raised only now, so that one which always fails does not hold up those behind it.
    if failure:
        raise failure
    return done


@Prepared
def _any_kept(shop: str) -> QuerySet[IncomingMessage]:
    # Only the index of kept messages gives this order.
    return IncomingMessage.objects.filter(shop=shop, status=Status.KEPT).order_by("provider")[:1]


@ApplyKept.runner
def _run(job: ApplyKept, attempt: Attempt) -> None:
    if not _any_kept(attempt.tenant):
        return
    order = Order.objects.get(tenant=attempt.tenant, key=attempt.key)
    for account in ProviderAccount.objects.filter(shop=attempt.tenant):
        apply_kept(account, order.id)


def give_up_on_kept(account: ProviderAccount) -> None:
    """Those about a known order stay, since they may be about money."""
    old = IncomingMessage.objects.filter(shop=account.shop_id, provider=account.provider, status=Status.KEPT).filter(
        order=None, received_at__lt=timezone.now() - KEEP_FOR
    )
    old.update(status=Status.IGNORED, payload="", reason=f"No order had its payment or parcel in {KEEP_FOR.days} days.")


def _apply(account: ProviderAccount, message: IncomingMessage, report: Report) -> Verdict:
    routed = routing.route(account, report)
    if isinstance(routed, routing.Unsent):
        verdict, message.order_id = routed
        if routed.order_id:
            routing.locked(routed.order_id)
    else:
        message.order_id = routed[0][0]
        verdicts = _send(account, routed)
        verdict = min(verdicts, key=lambda one: ("kept", "applied", "ignored").index(one.status))
    if isinstance(report, PaymentReport) and verdict.status != "kept" and message.order_id:
        _follow_payment(account, report, message.order_id, verdict)
    message.status, message.reason = verdict.status, verdict.reason
    if message.order_id is None and verdict.status != "kept":
        message.payload = ""
    query(_CONCLUDE(message.id, message.order_id, str(message.status), message.reason, message.payload))
    return verdict


# The order is locked by now, so an erasure has either been committed or will find the payload.
_CONCLUDE = Statement(
    "conclude_message",
    """update orders_incomingmessage set order_id = $2, status = $3, reason = $4,
         payload = case when exists(select from orders_customer where order_id = $2 and erased) then '' else $5 end
       where id = $1""",
)


def _send(account: ProviderAccount, routed: routing.Routed) -> list[Verdict]:
    commands = [Command(Order, fact, tenant=account.shop_id, id=id, by=account.provider) for id, fact in routed]
    return [_verdict(outcome) for outcome in execute(commands)]


def _verdict(outcome: Outcome) -> Verdict:
    if isinstance(outcome.error, NotYet):
        return Verdict("kept", str(outcome.error))
    if isinstance(outcome.error, Refused) and not outcome.error.retryable:
        return Verdict("ignored", str(outcome.error))
    verdict: Verdict = outcome.check().reply
    return verdict


def _follow_payment(account: ProviderAccount, report: PaymentReport, order_id: int, verdict: Verdict) -> None:
    if evidence.names_attempt(report):
        _follow_attempt(account, report)
    if report.state == "paid" and verdict.status == "ignored" and len(report.payment) > 1:
        _claim_other_ids(account, report.payment, order_id)
    if report.state in ("try_failed", "failed"):
        # The order may have been waiting past its deadline for just this payment.
        for order in Order.objects.filter(id=order_id, deadline_at__lte=engine_now()):
            execute([Command(Order, PaymentTimeout(), tenant=order.tenant, id=order.id)])


def _follow_attempt(account: ProviderAccount, report: PaymentReport) -> None:
    live = evidence.attempt_in(account, report).filter(poll_at__isnull=False)
    if report.state == "try_failed":
        live = live.filter(kind=PaymentAttempt.Kind.CHARGE)
    if report.state == "processing":
        live.update(state=report.state)
    elif report.state != "open":
        live.update(state=report.state, poll_at=None, customer="", payment_method="")


def _claim_other_ids(account: ProviderAccount, payment: list[str], order_id: int) -> None:
    """The report that booked it may have had only one id. Under another, `pay` could put it on a second order."""
    booked = routing.payments_with(account).filter(order=order_id, reference__in=payment, confirmed=True)
    for holder in booked.values_list("order__key", flat=True):
        keys = [PaymentClaim.key_of(account.provider, id) for id in payment]
        execute([Command(PaymentClaim, Claim(holder), tenant=account.shop_id, key=key) for key in keys])


@receiver(erasing)
def _scrub(sender: object, person: Person, orders: list[Order], mentioning: list[Order], **kwargs: Any) -> None:
    PaymentAttempt.objects.filter(order__in=orders).update(customer="", payment_method="")
    for tracker in Tracker.objects.filter(order__in=orders):
        if person.hinted_in(tracker.tracking_number):
            tracker.delete()
    for message in IncomingMessage.objects.filter(order__in=mentioning).only("payload"):
        if person.named_in(message.payload):
            IncomingMessage.objects.filter(id=message.id).update(payload="")
    for order in orders:
        subjects = {one.reference for one in order.payments} | {one.tracking_number for one in order.shipments}
        subjects = (subjects | {subject.upper() for subject in subjects}) - {""}
        theirs = Q(order=order) | Q(shop=order.tenant, subject__in=subjects)
        IncomingMessage.objects.filter(theirs).exclude(payload="").update(payload="")
