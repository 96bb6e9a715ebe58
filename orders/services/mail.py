"""Mail to customers. It is written when it is sent, so it never goes to a corrected or erased address."""

import smtplib
from collections.abc import Callable
from contextlib import closing, suppress
from email.parser import BytesHeaderParser
from email.utils import formataddr
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from django.core.mail import EmailMessage, get_connection
from django.core.mail.backends.base import BaseEmailBackend
from django.db.models import QuerySet
from django.utils.dateformat import format as format_date

from actors import Attempt, Prepared, Refused, insert, once_per_claim, release_connection, tracing, until_claim_ends
from actors.models import DeadLetter
from orders import carriers, details, links, mail_templates, mail_wording, money
from orders.jobs import PAYMENT_REQUESTS, SendMail
from orders.models import Line, MailSetting, Order, Refund, SentMail, Shop, Status
from orders.models.shop import shop_of
from orders.rules.money import journal
from orders.services import breakdown, queries
from orders.text import ascii_mailbox

_OFTEN_ZERO = "shipping", "discount", "tax", "credited", "refunded"
_LONGEST_SUBJECT = 500
#: The server wants a login or TLS. That is the operator's to mend, and says nothing against this mail.
_LOGIN_CODES = 530, 534, 535, 538


class Undeliverable(Refused):
    """This mail cannot be sent, however often it is tried."""


@SendMail.runner
def send(job: SendMail, attempt: Attempt) -> None:
    if _sent(attempt.idempotency_key):
        return
    order = queries.order_by_reference(attempt.tenant, attempt.key)
    order.shop = _shop(order.tenant)
    setting = _setting(order.tenant, job.kind) or MailSetting(kind=job.kind)
    if _pointless(order, job) or not setting.enabled or not order.customer.email:
        return
    mail = _compose(order, job, setting, attempt.idempotency_key)
    no_way_to_pay = job.kind in PAYMENT_REQUESTS and not (order.payment_url or _instructions(order))
    hand_over(mail, _server().send)
    sent = SentMail(id=attempt.idempotency_key, order=order, kind=job.kind, message_id=mail.extra_headers["Message-ID"])
    sent.no_way_to_pay = no_way_to_pay
    insert(sent)
    if job.again:
        _failures_of(order, job).delete()


def _instructions(order: Order) -> str:
    return order.shop.method(order.payment_method).instructions if order.due else ""


def _failures_of(order: Order, job: SendMail) -> QuerySet[DeadLetter]:
    """Replaying one of these now would send the customer the same mail twice."""
    same = {name: value for name in ("kind", "shipment", "amount", "return_id") if (value := getattr(job, name))}
    return DeadLetter.objects.filter(
        actor=Order.actor_type.name, tenant=order.tenant, key=order.key, name=job.stored_name, body__contains=same
    )


def hand_over(mail: EmailMessage, send: Callable[[EmailMessage], object] = EmailMessage.send) -> None:
    """To the mail server. Raises `Undeliverable` for what that refuses for good."""
    release_connection()
    try:
        send(mail)
    except smtplib.SMTPRecipientsRefused as refusal:
        raise _refusal_of("the recipient", min(code for code, _ in refusal.recipients.values())) from None
    except smtplib.SMTPSenderRefused as refusal:
        raise _refusal_of("the sender or the size", refusal.smtp_code) from None
    except smtplib.SMTPDataError as refusal:
        raise _refusal_of("the message", refusal.smtp_code) from None


def _refusal_of(what: str, code: int) -> Exception:
    """Without the server's words. They quote the address, which must not end up in the outbox."""
    error = Undeliverable if code >= 500 and code not in _LOGIN_CODES else ConnectionError
    return error(f"The mail server refused {what} with code {code}.")


@Prepared
def _sent(key: str) -> QuerySet[SentMail]:
    return SentMail.objects.filter(id=key)


@Prepared
def _setting_of(shop: str, kind: str) -> QuerySet[MailSetting]:
    return MailSetting.objects.filter(shop=shop, kind=kind)


_setting, _shop = once_per_claim(_setting_of.first), once_per_claim(shop_of)


class _Server:
    """A connection for the mails that follow each other at once, since a login takes longer than a mail."""

    def __init__(self) -> None:
        self._backend, self._used = get_connection(), False

    def send(self, mail: EmailMessage) -> None:
        reused, self._used = self._used, True
        self._backend.open()
        try:
            self._backend.send_messages([mail])
        except smtplib.SMTPException:
            if not reused:
                raise
            # Servers limit the mails on one connection, and some say so as if they refused the mail for good.
            self.close()
            self.send(mail)

    def close(self) -> None:
        self._used = False
        with suppress(OSError):
            self._backend.close()


@once_per_claim
def _server() -> _Server:
    return until_claim_ends(closing(_Server()))


def _pointless(order: Order, job: SendMail) -> bool:
    if job.kind == "refund":
        return not any(refund.status in (Refund.Status.REQUESTED, Refund.Status.SUCCEEDED) for refund in order.refunds)
    if job.kind == "return_approved":
        return not any(one.id == job.return_id and one.awaited for one in order.returns)
    if job.kind == "paid":
        # The order was free, or its payment has been voided. A shop's own text would thank for 0.00 too.
        return not order.paid
    return job.kind in PAYMENT_REQUESTS and order.status != Status.AWAITING_PAYMENT


def _compose(order: Order, job: SendMail, setting: MailSetting, key: str) -> EmailMessage:
    shop = order.shop
    sender = sender_of(shop)
    subject, body = mail_wording.standard(job.kind)
    values = _values(order, job)
    values["summary"] = _render("summary", mail_wording.source("summary"), values).rstrip()
    subject = _render(f"{job.kind} mail's subject", setting.subject or subject, values)
    return EmailMessage(
        subject=" ".join(subject.split())[:_LONGEST_SUBJECT],
        body=_render(f"{job.kind} mail's body", setting.body or body, values).strip() + "\n",
        from_email=formataddr((" ".join(shop.name.split()), sender)),
        to=[usable_address("customer's address", order.customer.email)],
        headers={"Message-ID": f"<{key}@{sender.rpartition('@')[2]}>", **tracing.headers()},
    )


def sender_of(shop: Shop) -> str:
    return usable_address("shop's sender", shop.sender or f"orders@{urlsplit(settings.PUBLIC_URL).hostname}")


def usable_address(whose: str, address: str) -> str:
    try:
        return ascii_mailbox(address)
    except ValueError as error:
        raise Undeliverable(f"The {whose} cannot be used. {error}") from None


def _render(what: str, source: str, values: dict[str, object]) -> str:
    try:
        return mail_templates.render(source, values)
    except mail_templates.BadTemplate as error:
        raise Undeliverable(f"The template of the {what} cannot be used. {error}") from None


def _values(order: Order, job: SendMail) -> dict[str, object]:
    shop, shipment = order.shop, job.shipment and order.shipments.get(job.shipment)
    units = shipment.units if shipment else {line.id: line.quantity for line in order.lines}
    if asked := job.return_id and order.returns.get(job.return_id):
        units = {line.id: line.awaited if asked.is_open else line.quantity - line.settled for line in asked.lines}
    show = partial(money.show, currency=order.currency)
    values = {
        **details.values_of(order.customer),
        "shop": shop.name,
        "reference": order.reference,
        "placed": format_date(order.created_at.astimezone(shop.zone), "j F Y"),
        "payment_method": order.payment_method,
        "prices_include_tax": order.prices_include_tax,
        "lines": [_line(line, units[line.id], order.currency) for line in order.lines if units.get(line.id)],
        "taxes": [
            {"rate": each.rate, "net": show(each.net), "tax": show(each.tax)} for each in breakdown.tax_by_rate(order)
        ],
        "subtotal": show(breakdown.subtotal(order)),
        **{name: show(getattr(order, name)) for name in ("total", "paid", "due")},
        **_unless_zero(order.currency, **{name: getattr(order, name) for name in _OFTEN_ZERO}, amount=job.amount or 0),
        **_unless_zero(order.currency, received=order.kept, left_to_pay=order.due, fee=job.fee),
        "deadline": order.deadline_at and format_date(order.deadline_at.astimezone(shop.zone), "j F Y, H:i T"),
        "instructions": _instructions(order),
        "payment_url": order.payment_url,
        "order_url": links.order_url(order.id, order.token, order.customer.email),
        "answer": asked and asked.answer,
        "carrier": shipment and shipment.carrier,
        "tracking_number": shipment and shipment.tracking_number,
        "tracking_url": shipment and carriers.tracking_url(shipment.carrier, shipment.tracking_number, order.country),
    }
    # A template would print "None".
    return {name: "" if value is None else value for name, value in values.items()}


def _line(line: Line, units: int, currency: str) -> dict[str, object]:
    """A parcel may hold only some of the line's units, and then has their share of its amounts."""
    amount, discount, tax = (
        money.share(whole, units, line.quantity) for whole in (line.amount, line.discount, line.tax)
    )
    prices = {"unit_price": line.unit_price, "subtotal": units * line.unit_price, "amount": amount}
    return {
        "name": str(line),
        "sku": line.sku,
        "quantity": units,
        "tax_rate": journal.rate(line.tax_rate) or "",
        "metadata": line.metadata,
        **{name: money.show(price, currency) for name, price in prices.items()},
        **_unless_zero(currency, discount=discount, tax=tax),
    }


def _unless_zero(currency: str, /, **amounts: int) -> dict[str, str]:
    """So that a template can ask `{% if discount %}`."""
    return {name: money.show(amount, currency) if amount else "" for name, amount in amounts.items()}


def _file_for(message_id: str) -> Path:
    return Path(settings.DATA_DIR) / "mail" / f"{message_id.strip('<>').partition('@')[0]}.eml"


def forget(key: str, *, only_to: list[str] | None = None) -> None:
    """Delete the file of the mail with this job's key, if there is one."""
    path = _file_for(key)
    with suppress(FileNotFoundError):
        if only_to is None or _went_to(path, only_to):
            path.unlink()


def _went_to(path: Path, addresses: list[str]) -> bool:
    recipient = str(BytesHeaderParser().parsebytes(path.read_bytes())["To"]).strip().lower()
    for address in addresses:
        with suppress(ValueError):  # No mail has gone to an address that cannot be written.
            if ascii_mailbox(address).lower() == recipient:
                return True
    return False


class FolderBackend(BaseEmailBackend):
    """Writes each mail to a file named after its Message-ID, so a repeat replaces it and erasure can find it."""

    def send_messages(self, email_messages: Any) -> int:
        for mail in email_messages:
            message = mail.message()
            path = _file_for(message["Message-ID"])
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            path.write_bytes(message.as_bytes())
        return len(email_messages)
