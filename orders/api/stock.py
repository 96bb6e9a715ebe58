"""The stock of one SKU."""

from dataclasses import dataclass

from django.http import HttpResponse
from rest_framework.request import Request

from actors import NotFound, validation
from actors.api import EXPECTED, versioned
from actors.validation import Reader
from orders.api import bodies
from orders.api.base import Endpoint
from orders.api.openapi import operation
from orders.messages import AdjustStock, SetStock
from orders.models import Stock
from orders.models.spelling import STOCK, Spellings
from orders.scopes import Scope
from orders.values import Key

_SET, _ADJUST = Reader(SetStock, version=EXPECTED), Reader(AdjustStock, version=EXPECTED)


@dataclass(frozen=True)
class _Path:
    sku: Key


class OneStock(Endpoint):
    write_scope = Scope.STOCK

    @operation("get_stock", bodies.Stock)
    def get(self, request: Request, sku: str) -> HttpResponse:
        """Read a SKU's stock. One that has never been set is untracked, and not found."""
        if len(keys := Spellings(self.holder.shop).tracked_as(_checked(sku))) > 1:
            raise NotFound(f"The shop tracks {' and '.join(keys)}. Spell it as one of them.")
        for stock in Stock.objects.filter(tenant=self.holder.shop, key__in=keys):
            return versioned(bodies.Stock.of(stock), stock.version)
        raise NotFound("This SKU is untracked.")

    @operation("set_stock", bodies.Stock, body=_SET)
    def put(self, request: Request, sku: str) -> HttpResponse:
        return self._change(sku, _SET)

    @operation("adjust_stock", bodies.Stock, body=_ADJUST)
    def patch(self, request: Request, sku: str) -> HttpResponse:
        return self._change(sku, _SET if "on_hand" in self.fields() else _ADJUST)

    def _change(self, sku: str, body: Reader) -> HttpResponse:
        message, extras = body.read(self.fields())
        key = Spellings(self.holder.shop).key(STOCK, _checked(sku))
        return self.send(Stock, message, bodies.Stock.of, extras["version"], key=key)


def _checked(sku: str) -> str:
    return str(validation.validated(_Path, {"sku": sku.strip()}).sku)
