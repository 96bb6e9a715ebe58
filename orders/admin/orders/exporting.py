"""Orders as a CSV download."""

from django.db.models import QuerySet
from django.http import HttpRequest, StreamingHttpResponse
from django.utils import timezone

from orders import files
from orders.admin.access import require
from orders.admin.orders.selection import Selection
from orders.models import Order


def export(request: HttpRequest, orders: QuerySet[Order]) -> StreamingHttpResponse:
    disposition = f'attachment; filename="orders-{timezone.localdate()}.csv"'
    text = files.export(orders, bom=True)
    return StreamingHttpResponse(text, "text/csv; charset=utf-8", headers={"Content-Disposition": disposition})


def export_filter(request: HttpRequest) -> StreamingHttpResponse:
    require(request, "orders.view_order", "orders.export_order")
    return export(request, Selection(request).orders())
