"""What is allowed, and yet likely to be a mistake. The order's page, previews and paper all warn from here."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta

from django.db.models import BooleanField, Exists, ExpressionWrapper, OuterRef, Q, QuerySet, Subquery
from django.db.models.functions import Coalesce

from actors.models import DeadLetter
from orders.jobs import PAYMENT_REQUESTS, SendMail
from orders.messages import EditAddress, ResendMail
from orders.models import Customer, MailSetting, Order, PaymentMethod, SentMail
from orders.rules import handovers, on_delivery
from orders.services import search
from orders.status import AWAITING_PAYMENT, OPEN, TO_SHIP

#: Carriers give a number out again, after some months.
NUMBER_KEPT = timedelta(days=90)
_MOST_PARCELS = 20
_REQUEST = "payment_request"


@dataclass(frozen=True)
class Caution:
    text: str
    #: The commands that put it right, in the order in which they are needed.
    remedies: tuple[str, ...] = ()


_NO_EMAIL = Caution("The order has no e-mail address, so no payment request reaches the customer.", ("edit_address",))
_UNDELIVERED = Caution(
    "The payment request could not be delivered. Check the e-mail address, and send it again.",
    ("edit_address", "resend_mail"),
)
_NO_WAY_TO_PAY = Caution(
    "The payment request has neither a link nor instructions, so the customer cannot tell how to pay. "
    "Once the payment method has instructions, send it again.",
    ("resend_mail",),
)
_READDRESSED = Caution("No payment request has gone to the new e-mail address.", ("resend_mail",))
NO_ADDRESS = Caution("The order has no shipping address.", ("edit_address",))
_CASH_ASKED_FOR = Caution(
    "Cash on delivery is taken to be collected with an earlier parcel. "
    "The rest collects nothing, unless money is still due once that payment is recorded.",
    ("record_payment",),
)
_GIVEN_BACK = Caution(
    "A warehouse has given units back, and will not ship them until they are sent to it again.", ("send_to_warehouse",)
)


def _faults_of_the_request() -> dict[Caution, Q]:
    """As conditions, so that the queue and the order's page cannot disagree."""
    customer = Customer.objects.filter(order=OuterRef("id"))
    dead = DeadLetter.objects.filter(
        actor=Order.actor_type.name, tenant=OuterRef("tenant"), key=OuterRef("key"), name=SendMail.stored_name
    )
    # With the mail turned off, the shop asks for its money in some other way.
    mailed = ~Q(tenant__in=MailSetting.objects.filter(kind=_REQUEST, enabled=False).values("shop"))
    addressed = Exists(customer.exclude(email=""))
    return {
        _NO_EMAIL: Q(mailed, Exists(customer.filter(email="", erased=False))),
        _UNDELIVERED: Q(mailed, Exists(dead.filter(body__kind=_REQUEST)), addressed),
        _NO_WAY_TO_PAY: Q(mailed, _says_no_way_to_pay(), addressed),
        _READDRESSED: Q(mailed, _readdressed_since_the_request(), addressed),
    }


def _requests() -> QuerySet[SentMail]:
    return SentMail.objects.filter(order=OuterRef("id"), kind__in=PAYMENT_REQUESTS)


def _says_no_way_to_pay() -> Q:
    """The request as it would be written now, or the last that has left. Mending the settings tells no customer."""
    instructed = PaymentMethod.objects.filter(
        shop=OuterRef("tenant"), method=OuterRef("payment_method"), instructions__gt=""
    )
    last = Subquery(_requests().order_by("-sent_at").values("no_way_to_pay")[:1])
    # A shop's own text that uses neither value is taken to say how to pay in its own words.
    own_text = MailSetting.objects.filter(kind=_REQUEST, body__gt="").exclude(body__regex="instructions|payment_url")
    lacking = (Q(payment_url=None) & ~Exists(instructed)) | Q(Coalesce(last, False))
    return lacking & ~Q(tenant__in=own_text.values("shop"))


def _readdressed_since_the_request() -> Exists:
    """A mail server takes most mistyped addresses, so all that we ever learn is that staff have corrected one."""
    versions = Order.history.filter(id=OuterRef("id"))
    # The customer is an order's first child, so a change to them is a version's first.
    edits = versions.filter(
        history_command=EditAddress.stored_name, status=AWAITING_PAYMENT, history_changes__0__old__has_key="email"
    )
    asked_for = versions.filter(history_command=ResendMail.stored_name, version__gt=OuterRef("version"))
    return Exists(edits.filter(~Exists(asked_for), ~Exists(_requests().filter(sent_at__gt=OuterRef("history_date")))))


def cannot_pay() -> Q:
    """The orders that wait for a customer who has not been told how to pay."""
    return Q(*_faults_of_the_request().values(), _connector=Q.OR) & Q(status=AWAITING_PAYMENT, channel="")


def _about_the_request(order: Order) -> list[Caution]:
    if order.channel:
        return []
    faults = _faults_of_the_request()
    columns = (ExpressionWrapper(fault, BooleanField()) for fault in faults.values())
    found = Order.objects.filter(id=order.id).values_list(*columns).get()
    return [caution for caution, applies in zip(faults, found, strict=True) if applies]


def lacks_an_address(order: Order) -> bool:
    """A name and a country take a parcel nowhere."""
    address = order.customer.shipping_address
    found = address and (address.line1 or address.line2 or address.postal_code or address.city)
    return order.status in OPEN and order.units_to_ship > 0 and not found


def about_packing(order: Order) -> list[Caution]:
    cautions = [NO_ADDRESS] if lacks_an_address(order) else []
    if order.status in TO_SHIP and order.units_to_ship and on_delivery.has_been_asked_for(order):
        cautions.append(_CASH_ASKED_FOR)
    return cautions


def _about_the_numbers(order: Order) -> Iterator[Caution]:
    if not (parcels := [parcel for parcel in order.open_parcels if parcel.tracking_number][-_MOST_PARCELS:]):
        return
    alike = search.parcels_numbered(*(parcel.tracking_number for parcel in parcels)).exclude(order=order.id)
    recent = alike.filter(order__tenant=order.tenant, shipped_at__gt=parcels[0].shipped_at - NUMBER_KEPT)
    others = list(recent.order_by("order__key").values_list("tracking_number", "order__key")[:_MOST_PARCELS])
    for number in (parcel.tracking_number for parcel in parcels):
        if keys := dict.fromkeys(key for other, key in others if search.backwards(other) == search.backwards(number)):
            yield Caution(f"Tracking number {number} is also on a parcel of order {', '.join(keys)}.")


def of(order: Order) -> list[Caution]:
    cautions = _about_the_request(order) if order.status == AWAITING_PAYMENT else []
    cautions += about_packing(order)
    if order.status in TO_SHIP and not order.waiting_request and handovers.given_back(order):
        cautions.append(_GIVEN_BACK)
    return list(dict.fromkeys([*cautions, *_about_the_numbers(order)]))
