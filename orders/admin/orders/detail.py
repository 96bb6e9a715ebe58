"""An order's page."""

from dataclasses import dataclass
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.urls import reverse

from actors import Message
from actors.admin.diagram import draw
from orders import details
from orders.admin.access import open_order, user_of, who_can
from orders.admin.channels import waiting
from orders.admin.commands import warehouse_words
from orders.admin.commands.choices import why_not
from orders.admin.commands.declared import Input, inputs_of, label, purpose
from orders.admin.commands.once import new_token
from orders.admin.orders import badges, journal, linked, timeline
from orders.admin.pages import page
from orders.messages import MoveReservation, Pay
from orders.models import Order
from orders.models.location import Locations, locations_of
from orders.providers.charges import Charge
from orders.rules import recalls
from orders.rules.stock import places
from orders.services import breakdown
from orders.values import LARGEST_ID

CHARGE = Order.actor_type.permission(Charge.stored_name)
_TIMELINE = 100
#: The next thing that usually happens to an order gets the strong button.
_USUAL = ("ship", "deliver", "pay", "request_payment")
_WITH_BUTTONS = ("holds", "payments", "refunds", "shipments", "returns")


@dataclass(frozen=True)
class Button:
    name: str
    label: str
    purpose: str
    url: str
    blocked: str
    #: The child row that it is about, if the page has a place beside such rows.
    about: Input | None


def button(order: Order, message: type[Message]) -> Button:
    name = message.stored_name
    about = (i for i in inputs_of(message) if i.children in _WITH_BUTTONS and (i.required or i.children == "returns"))
    if message is Charge:
        url, blocked = reverse("admin:orders_order_charge", args=[order.id]), "" if order.due else why_not(order, Pay)
    else:
        url, blocked = reverse("admin:orders_order_command", args=[order.id, name]), why_not(order, message)
    return Button(name, label(name), purpose(message), url, blocked, next(about, None))


def _buttons(
    request: HttpRequest, order: Order, locations: Locations
) -> tuple[dict[str, Button], list[tuple[str, str]]]:
    """The user's own, and who has each of the others that are possible now."""
    commands = dict(Order.actor_type.commands)
    if not locations.several:
        del commands[MoveReservation.stored_name]
    if order.due and order.shop.payment_providers:
        commands[Charge.stored_name] = Charge
    every = {Order.actor_type.permission(name): button(order, cls) for name, cls in commands.items()}
    own = {each.name: each for permission, each in every.items() if user_of(request).has_perm(permission)}
    lacking = [permission for permission, each in every.items() if each.name not in own and not each.blocked]
    return own, [(every[permission].label, roles) for permission, roles in who_can(lacking).items()]


def _details(order: Order) -> list[tuple[str, Any]]:
    """Each that is filled in, under its label. The name and e-mail head the card instead."""
    values = details.values_of(order.customer).items()
    return [(label(name), value) for name, value in values if value and str(value) and name not in ("name", "email")]


def number(text: str) -> int | None:
    return int(text) if text.isdecimal() and len(text) < 20 else None


def show(request: HttpRequest, order: Order, *, status: int = 200, **context: Any) -> HttpResponse:
    locations = locations_of(order.tenant)
    buttons, for_others = _buttons(request, order, locations)
    allowed = {name: each for name, each in buttons.items() if not each.blocked}
    # Shipping is then the warehouse's to do, and would overtake a recall.
    usual = None if order.open_handovers else next((name for name in _USUAL if name in allowed), None)
    most = LARGEST_ID // 2 if "all" in request.GET else _TIMELINE
    entries = timeline.entries(order, most + 1)
    moves = Order.history.filter(id=order.id).order_by().values_list("history_from", "status").distinct()
    methods = {payment.id: payment.way_back for payment in order.payments}
    names = {line.id: str(line) for line in order.lines}
    links = linked.orders(order)
    warehouses = warehouse_words.names(order)
    return page(
        request,
        "order",
        f"Order {order.key}",
        status=status,
        order=order,
        lines=[(line, places.shown(order, line, locations) if locations.several else []) for line in order.lines],
        badges=badges.progress(order),
        parcels=[(parcel, [(names[id], units) for id, units in parcel.units.items()]) for parcel in order.shipments],
        handovers=[
            (one, warehouses[one.location], [(names[id], units) for id, units in one.units.items()])
            for one in order.handovers
        ],
        waits_for=order.waiting_request and recalls.in_words(order.waiting_request.command),
        refunds=[(refund, methods[refund.payment]) for refund in order.refunds],
        details=_details(order),
        terms_of_total=breakdown.terms_of_total(order),
        terms_of_balance=breakdown.terms_of_balance(order),
        rates=breakdown.tax_by_rate(order),
        journal=journal.page(order, number(request.GET.get("journal", ""))),
        can=allowed,
        allowed=sorted(
            (b for b in allowed.values() if not (b.about and b.about.required)), key=lambda button: button.name != usual
        ),
        usual=usual,
        reorders=links,
        returns=linked.returns(order, links),
        in_store=waiting.of_order(request, order),
        for_others=for_others,
        blocked=[button for button in buttons.values() if button.blocked],
        entries=entries[:most],
        older=len(entries) > most,
        diagram=draw(Order.actor_type, current=order.status, taken=set(moves)),
        token=new_token(),
        **context,
    )


def order_page(request: HttpRequest, id: int) -> HttpResponse:
    return show(request, open_order(request, id))
