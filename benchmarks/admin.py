"""Pages of the back office, through Django's test client, as the baseline's are measured."""

from datetime import timedelta
from functools import cache

from django.contrib.auth.models import Group, User
from django.test import Client
from django.utils import timezone

from benchmarks import shop
from benchmarks.harness import case, rate, require
from orders.admin.orders.listing import PAGE
from orders.messages import Hold, Pay
from orders.models import Order

ORDERS = "/admin/orders/order/"
_TIMES = 10


@cache
def _manager() -> Client:
    user = User.objects.get_or_create(username="bench", defaults={"is_staff": True})[0]
    user.groups.add(Group.objects.get(name="manager"))
    user.shops.add(shop.SHOP)
    client = Client(headers={"host": "localhost"})
    client.force_login(user)
    return client


@cache
def _worked_on() -> Order:
    """Puts two pages of orders into the queues to ship and on hold, and gives one that can ship."""
    ids = shop.new_orders(4 * PAGE)
    shop.send(ids, Pay(shop.TOTAL))
    shop.send(ids[2 * PAGE :], Hold("Checking"))
    return Order.objects.get(id=ids[0])


def _page(url: str, shows: str, form: dict[str, object] | None = None) -> float:
    def fetch() -> str:
        return (
            (_manager().post(url, form, follow=True) if form else _manager().get(url, follow=True)).getvalue().decode()
        )

    require(shows in fetch(), True, f"that {url} shows {shows!r}")
    return rate(_TIMES, lambda: [fetch() for _ in range(_TIMES)])


def _ticked(action: str) -> dict[str, object]:
    first = _worked_on().id
    return {"action": action, "_selected_action": list(range(first, first + PAGE))}


@case(("baseline", 10))
def admin_list() -> float:
    return _page(f"{ORDERS}?status__exact=NEW", "Next page")


@case(("baseline", 25))
def admin_search() -> float:
    """Part of one old order's e-mail address. A single hit opens the order, so this includes that page."""
    oldest = Order.objects.filter(tenant=shop.SHOP).earliest("id")
    return _page(f"{ORDERS}?q={oldest.customer.email[:10]}", oldest.key)


@case()
def admin_search_common() -> float:
    return _page(f"{ORDERS}?q=customer", "Next page")


@case()
def admin_queue() -> float:
    _worked_on()
    return _page(f"{ORDERS}?queue=on_hold&first=oldest", "Next page")


@case()
def admin_dates() -> float:
    """A day without orders, which is the longest to look for."""
    day = timezone.localdate() - timedelta(days=400)
    return _page(f"{ORDERS}?since={day}&until={day}", "No order matches")


@case()
def admin_home() -> float:
    _worked_on()
    return _page("/admin/", "Orders by day")


@case()
def admin_order() -> float:
    return _page(f"{ORDERS}{_worked_on().id}/change/", "Timeline")


@case()
def admin_command() -> float:
    return _page(f"{ORDERS}{_worked_on().id}/do/ship/", "Left to ship")


@case()
def admin_preview() -> float:
    form = {"_preview": 1, "version": 1, "token": "bench"}
    return _page(f"{ORDERS}{_worked_on().id}/do/cancel/", "refunds EUR 15.00", form)


@case()
def admin_bulk() -> float:
    return _page(ORDERS, f"Apply to {PAGE} orders", _ticked("cancel"))


@case()
def admin_slips() -> float:
    return _page(ORDERS, "Packing slip for", _ticked("packing_slips"))


@case()
def admin_pick_list() -> float:
    return _page(ORDERS, f"{PAGE} orders", _ticked("pick_list"))


@case()
def admin_export() -> float:
    return _page(ORDERS, _worked_on().key, _ticked("export"))


@case()
def admin_actor() -> float:
    return _page(f"/admin/actors/hostedtype/orders.Order/{_worked_on().id}/", "Mailbox")


def _plain(name: str, url: str, shows: str) -> None:
    def measure() -> float:
        return _page(url, shows)

    measure.__name__ = f"admin_{name}"
    case()(measure)


_plain("actor_type", "/admin/actors/hostedtype/orders.Order/", "Instances")
_plain("dead_letters", "/admin/actors/deadletter/", "Dead letters")
_plain("retries", "/admin/actors/outboxjob/", "Jobs being retried")
_plain("phone_order", f"{ORDERS}add/", "Place order")
_plain("bulk_runs", f"{ORDERS}runs/", "Results are kept")
_plain("uploads", f"{ORDERS}uploads/", "Preview")
_plain("stock", "/admin/orders/stock/", "TRACKED-0")
_plain("unmatched", "/admin/orders/unmatchedpayment/", "not clearly for one order")
_plain("staff", "/admin/auth/user/", "bench")
_plain("settings", f"/admin/orders/shop/{shop.SHOP}/change/", "Time zone")
_plain("webhook_log", "/admin/orders/webhookattempt/", "webhook attempts")
_plain("provider_messages", "/admin/orders/incomingmessage/", "incoming messages")
