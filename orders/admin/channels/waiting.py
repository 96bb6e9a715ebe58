"""The store orders that need a person: those that could not be taken in, and those in conflict with ours."""

import hashlib
from dataclasses import dataclass
from typing import Any

from django.contrib import messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect

from actors import Refused
from orders import channel_registry
from orders.admin.access import require, shops_of, signature, user_of, who_can
from orders.admin.commands.declared import explain
from orders.admin.pages import page, paged
from orders.channels import desk, reading
from orders.channels.base import store_of
from orders.channels.seen import Seen
from orders.models import Channel, ChannelOrder, Hold, Order
from orders.secrets import Undecryptable

#: Following the store can edit or cancel the order, and either choice lets it ship again.
NEEDS = {
    "read_again": ["orders.add_order"],
    "keep_ours": ["orders.release_order"],
    "take_theirs": ["orders.release_order", "orders.edit_lines_order", "orders.cancel_order"],
}


@dataclass(frozen=True)
class Shown:
    link: ChannelOrder
    url: str
    #: What the buttons were pressed for, since the store may have changed the order again.
    seal: str


def shown(link: ChannelOrder) -> Shown:
    try:
        url = store_of(link.channel).link(link.store_id) if link.channel.kind in channel_registry.KINDS else ""
    except Undecryptable:
        url = ""
    return Shown(link, url, _seal(link))


def _seal(link: ChannelOrder) -> str:
    return hashlib.sha256(repr([link.conflicts, link.problem]).encode()).hexdigest()


def allowed(request: HttpRequest) -> dict[str, bool]:
    return {choice: user_of(request).has_perms(needs) for choice, needs in NEEDS.items()}


def of_order(request: HttpRequest, order: Order) -> dict[str, Any] | None:
    """What an order's page says of the store's order."""
    link = ChannelOrder.objects.select_related("channel").filter(order=order).first() if order.channel else None
    if link is None:
        return None
    in_conflict = bool(link.conflicts) and any(hold.kind == Hold.Kind.CONFLICT for hold in order.open_holds)
    (needed,), may = NEEDS["keep_ours"], allowed(request)
    others = who_can([needed])[needed] if in_conflict and not may["keep_ours"] else ""
    seen = Seen.of(link)
    return vars(shown(link)) | {
        "in_conflict": in_conflict,
        "chosen_by": seen.chosen_by,
        "refused": bool(seen.refused),
        "may": may,
        "who_can": others,
    }


def queue_page(request: HttpRequest) -> HttpResponse:
    require(request, "orders.view_order")
    channels = Channel.objects.filter(shop__in=list(shops_of(request)))
    narrowed = {name: request.GET[key] for name, key in (("shop", "shop"), ("name", "channel")) if key in request.GET}
    in_conflict = "conflicts" in request.GET
    links: QuerySet[ChannelOrder] = (desk.conflicts if in_conflict else desk.problems)(*channels.filter(**narrowed))
    here = paged(request, links.select_related("channel", "order").order_by("id"))
    title = "Conflicts with a store" if in_conflict else "Store orders with a problem"
    context: dict[str, Any] = {"rows": [shown(link) for link in here], "in_conflict": in_conflict}
    return page(request, "channels/waiting", title, here=here, may=allowed(request), **context)


def resolve(request: HttpRequest, id: int) -> HttpResponse:
    require(request, "orders.view_order")
    link = get_object_or_404(ChannelOrder, id=id, channel__shop__in=list(shops_of(request)))
    if (choice := request.POST.get("choice", "")) in NEEDS:
        require(request, *NEEDS[choice])
        try:
            with reading.locked(link.channel, link.store_id) as locked:
                _carry_out(request, locked, choice)
                locked.refresh_from_db()  # It is saved as the lock ends.
        except Refused as refusal:
            messages.error(request, explain(refusal))
    if link.order_id:
        return redirect("admin:orders_order_change", link.order_id)
    return redirect("admin:orders_channel_waiting")


def _carry_out(request: HttpRequest, link: ChannelOrder, choice: str) -> None:
    if choice == "read_again":
        desk.read_again(link)
        messages.success(request, f"Order {link} will be read again in a moment.")
    elif request.POST.get("seal") != _seal(link):
        messages.warning(request, "The store's order has changed since this page was shown, so nothing was done.")
    elif choice == "keep_ours":
        desk.keep_ours(link, **signature(request))
        messages.success(request, "The order stays as it is here.")
    else:
        desk.take_theirs(link, **signature(request))
        messages.success(request, "The order follows the store as soon as that has been read.")
