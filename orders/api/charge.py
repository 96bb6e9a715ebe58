"""The one command that calls a provider before it moves the order."""

from django.http import HttpResponse
from rest_framework.request import Request

from actors import Failure, Refused, fingerprint
from actors.api import EXPECTED
from actors.models import Receipt
from actors.validation import Reader
from orders.api import bodies
from orders.api.base import Endpoint, no_such_order
from orders.api.openapi import operation
from orders.facts import ConcludeCharge
from orders.models import Order
from orders.providers import charges

_BODY = Reader(charges.Charge, version=EXPECTED)


class ChargeCard(Endpoint):
    write_scope = charges.Charge.scope

    @operation("charge", bodies.Order, body=_BODY, scope=write_scope)
    def post(self, request: Request, id: int) -> HttpResponse:
        asked, extras = _BODY.read(self.fields())
        shop, key, version = self.holder.shop, self.idempotency_key(), self.expected_version(extras["version"])
        if not Order.objects.filter(tenant=shop, id=id).exists():
            raise no_such_order()
        failure = None
        if not (key and Receipt.objects.filter(tenant=shop, idempotency_key=key).exists()):
            try:
                charges.charge(id, asked.customer, asked.payment_method, version=version, key=key)
            except Refused as refusal:
                if refusal.retryable:
                    raise  # No key keeps it, and as a command's outcome it would be tried again for seconds.
                failure = Failure.of(refusal)
        same = fingerprint(Order.actor_type.name, id, asked)
        return self.answer(Order, ConcludeCharge(failure), bodies.Order.of, id=id, fingerprint=same)
