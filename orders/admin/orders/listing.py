"""The order list. It pages by a cursor and counts only so far, so that its cost does not grow with the shop."""

from django.http import HttpRequest, HttpResponseBase
from django.shortcuts import redirect
from django.urls import reverse
from django.utils import timezone

from orders import money
from orders.admin.access import require, shops_of
from orders.admin.orders import badges, bulk
from orders.admin.orders.selection import Selection
from orders.admin.orders.work_queues import QUEUES
from orders.admin.pages import page
from orders.services.queries import each_order, heading

PAGE = 50
_COUNTED = 1000


def order_list(request: HttpRequest) -> HttpResponseBase:
    require(request, "orders.view_order")
    selection, shops = Selection(request), shops_of(request)
    if request.method == "POST":
        return bulk.act(request, selection)
    found = selection.page(PAGE + 1)
    if len(found) == 1 and list(request.GET) == ["q"] and request.GET["q"].strip():
        return redirect("admin:orders_order_change", found[0])
    paged = len(found) > PAGE or "after" in request.GET
    count = selection.orders()[: _COUNTED + 1].count() if paged else len(found)
    here = reverse("admin:orders_order_changelist")
    rows = [
        {
            "id": order.id,
            "url": f"{here}{order.id}/change/",
            "order": heading(order),
            "shop": shops[order.tenant].name,
            "placed": f"{timezone.localtime(order.created_at, shops[order.tenant].zone):%-d %b %Y, %H:%M}",
            "state": order.get_status_display(),
            "badges": badges.progress(order),
            "total": money.show(order.total, order.currency),
        }
        for order in each_order(found[:PAGE])
    ]
    queue = QUEUES.get(request.GET.get("queue", ""))
    return page(
        request,
        "list",
        queue.label if queue else "Orders",
        selection=selection,
        rows=rows,
        actions=bulk.offered(request),
        count=f"over {_COUNTED:,}" if count > _COUNTED else f"{count:,}",
        more=found[PAGE - 1] if len(found) > PAGE else None,
        paged=paged,
    )
