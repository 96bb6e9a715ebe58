"""What is allowed, and yet likely to be a mistake. The order's page, previews and paper all warn from here."""

from dataclasses import dataclass
from datetime import timedelta

from django.db.models import Exists, OuterRef, Q

from actors.models import DeadLetter
from orders.jobs import SendMail
from orders.messages import EditAddress
from orders.models import Customer, MailSetting, Order, PaymentMethod, SentMail, Shipment
from orders.services import search
from orders.status import AWAITING_PAYMENT, OPEN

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
    "Give the payment method its instructions, and send it again.",
    ("resend_mail",),
)
_READDRESSED = Caution("No payment request has gone to the new e-mail address.", ("resend_mail",))
NO_ADDRESS = Caution("The order has no shipping address.", ("edit_address",))


def _faults_of_the_request() -> dict[Caution, Q]:
    customer = Customer.objects.filter(order=OuterRef("id"))
    dead = DeadLetter.objects.filter(
        actor=Order.actor_type.name, tenant=OuterRef("tenant"), key=OuterRef("key"), name=SendMail.stored_name
    )
    instructed = PaymentMethod.objects.filter(
        shop=OuterRef("tenant"), method=OuterRef("payment_method"), instructions__gt=""
    )
    settings = MailSetting.objects.filter(kind=_REQUEST)
    # A shop's own text that uses neither value is taken to say how to pay in its own words.
    self_contained = settings.exclude(body="").exclude(body__regex="instructions|payment_url")
    # With the mail turned off, the shop asks for its money in some other way.
    mailed = ~Q(tenant__in=settings.filter(enabled=False).values("shop"))
    unlinked = Q(payment_url=None) & ~Q(tenant__in=self_contained.values("shop"))
    return {
        _NO_EMAIL: mailed & Exists(customer.filter(email="", erased=False)),
        _UNDELIVERED: mailed & Exists(dead.filter(body__kind=_REQUEST)) & Exists(customer.exclude(email="")),
        _NO_WAY_TO_PAY: mailed & unlinked & ~Exists(instructed) & Exists(customer.exclude(email="")),
    }


def cannot_pay() -> Q:
    """The orders that wait for a customer who has not been told how to pay."""
    return Q(*_faults_of_the_request().values(), _connector=Q.OR) & Q(status=AWAITING_PAYMENT)


def _about_the_request(order: Order) -> list[Caution]:
    faults = _faults_of_the_request()
    found = Order.objects.filter(id=order.id).values_list(*faults.values()).get()
    cautions = [caution for caution, applies in zip(faults, found, strict=True) if applies]
    return cautions or ([_READDRESSED] if _readdressed_since_the_request(order) else [])


def _readdressed_since_the_request(order: Order) -> bool:
    """A mail server takes most mistyped addresses, so all that we ever learn is that staff have corrected one."""
    if order.customer.erased or order.shop.mail_settings.filter(kind=_REQUEST, enabled=False).exists():
        return False
    for version in Order.history.filter(id=order.id, history_command__in=[EditAddress.stored_name, "resend_mail"]):
        if version.history_command != EditAddress.stored_name:
            return False
        if any("email" in (change.old or ()) for change in version.child_changes):
            sent = SentMail.objects.filter(order=order, kind=_REQUEST, sent_at__gt=version.history_date)
            return version.status == AWAITING_PAYMENT and not sent.exists()
    return False


def lacks_an_address(order: Order) -> bool:
    """A name and a country take a parcel nowhere."""
    address = order.customer.shipping_address
    found = address and (address.line1 or address.line2 or address.postal_code or address.city)
    return order.status in OPEN and order.units_to_ship > 0 and not found


def _about_the_number(order: Order, parcel: Shipment) -> list[Caution]:
    others = search.parcels_numbered(parcel.tracking_number).filter(
        order__tenant=order.tenant, shipped_at__gt=parcel.shipped_at - NUMBER_KEPT
    )
    keys = others.exclude(order=order.id).order_by("order__key").values_list("order__key", flat=True).distinct()[:3]
    text = f"Tracking number {parcel.tracking_number} is also on a parcel of order {', '.join(keys)}."
    return [Caution(text)] if keys else []


def of(order: Order) -> list[Caution]:
    cautions = _about_the_request(order) if order.status == AWAITING_PAYMENT else []
    if lacks_an_address(order):
        cautions.append(NO_ADDRESS)
    for parcel in [parcel for parcel in order.open_parcels if parcel.tracking_number][-_MOST_PARCELS:]:
        cautions += _about_the_number(order, parcel)
    return list(dict.fromkeys(cautions))
