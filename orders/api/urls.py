from typing import Any

from django.http import HttpRequest, HttpResponse
from django.urls import include, path, re_path, register_converter
from django.views.decorators.csrf import csrf_exempt
from drf_spectacular.views import SpectacularSwaggerView
from rest_framework.negotiation import DefaultContentNegotiation

from actors import NotFound
from orders.api import batch, charge, customers, events, openapi, orders, problems, stock
from orders.api.base import BY_REFERENCE
from orders.models import Order


class Id:
    regex = f"[0-9]{{1,18}}|{BY_REFERENCE}"

    def to_python(self, value: str) -> int | str:
        return value if value == BY_REFERENCE else int(value)

    def to_url(self, value: int | str) -> str:
        return str(value)


register_converter(Id, "id")


@csrf_exempt
def unknown(request: HttpRequest) -> HttpResponse:
    hint = "" if request.path.endswith("/") else " Every address ends with a slash."
    return problems.respond(NotFound(f"There is nothing at this address.{hint}"))


one_order = [
    *(path(f"{name}/", orders.command_endpoint(message)) for name, message in Order.actor_type.commands.items()),
    path("charge/", charge.ChargeCard.as_view()),
    path("history/", orders.History.as_view()),
    path("reservations/", stock.Reservations.as_view()),
    path("journal/", orders.Journal.as_view()),
    path("customer_page/", orders.CustomerPage.as_view()),
]
public: dict[str, Any] = dict.fromkeys(["authentication_classes", "permission_classes", "throttle_classes"], ())
public["content_negotiation_class"] = DefaultContentNegotiation  # The schema comes as YAML or JSON.

urlpatterns = [
    path("api/v1/orders/<id:id>/", orders.OneOrder.as_view()),
    path("api/v1/orders/<id:id>/", include(one_order)),
    path("api/v1/orders/", orders.Orders.as_view()),
    path("api/v1/orders/batch/", batch.Commands.as_view()),
    path("api/v1/customers/traces/", customers.Traces.as_view()),
    path("api/v1/customers/export/", customers.Export.as_view()),
    path("api/v1/customers/erase/", customers.Erase.as_view()),
    path("api/v1/events/", events.Events.as_view()),
    path("api/v1/locations/", stock.AllLocations.as_view()),
    path("api/v1/stock/", stock.AllStock.as_view()),
    path("api/v1/stock-transfers/", stock.Transfers.as_view()),
    path("api/v1/stock/<path:sku>/", stock.OneStock.as_view()),
    path("api/v1/schema/", openapi.Schema.as_view(**public), name="api-schema"),
    path("api/v1/docs/", SpectacularSwaggerView.as_view(url_name="api-schema", **public), name="api-docs"),
    re_path("^api/", unknown),
]
