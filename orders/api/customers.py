"""Erasing a customer."""

from dataclasses import dataclass

import msgspec
from django.http import HttpResponse
from rest_framework.request import Request

from orders import validation
from orders.api.base import Endpoint
from orders.api.openapi import operation
from orders.services import erasure
from orders.values import Email, Short


@dataclass(frozen=True)
class Whom:
    """Remove a customer's personal details for good. Name them by e-mail address, or by one order's reference."""

    email: Email = ""
    reference: Short = ""


class Erased(msgspec.Struct):
    orders: int


class Erase(Endpoint):
    @operation("erase_customer", Erased, body=validation.reader(Whom))
    def post(self, request: Request) -> HttpResponse:
        self.refuse_if_match()
        whom: Whom = validation.reader(Whom).read(self.fields())[0]
        if bool(whom.email) == bool(whom.reference):
            raise validation.refusal({"email": ["Give either an e-mail address or a reference."]})
        erase = erasure.erase_customer if whom.email else erasure.erase_customer_of
        return self.once(whom, lambda: Erased(erase(self.holder.shop, whom.email or whom.reference, by=self.sender)))
