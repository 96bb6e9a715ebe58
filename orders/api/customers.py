"""A customer's personal details: seeing where they are, exporting them, and erasing them."""

from dataclasses import dataclass
from typing import Annotated

import msgspec
from django.http import HttpResponse, StreamingHttpResponse
from rest_framework.request import Request
from rest_framework.response import Response

from actors import NotFound, validation
from orders.api import customer_data
from orders.api.base import Endpoint
from orders.api.openapi import operation
from orders.scopes import Scope
from orders.services import erasure
from orders.services.erasure.traces import Findings, Trace
from orders.values import Email, Short


@dataclass(frozen=True)
class Whom:
    email: Email = ""
    reference: Short = ""

    def find(self, shop: str) -> Findings:
        if bool(self.email) == bool(self.reference):
            raise validation.refusal({"email": ["Give either an e-mail address or a reference."]})
        return erasure.find(shop, email=self.email, reference=self.reference)


@dataclass(frozen=True)
class Erasure(Whom):
    """Remove a customer's personal details for good. Name them by e-mail address, or by one order's reference."""

    confirmation: Annotated[Short, msgspec.Meta(description="From `GET customers/traces/`, to erase only that.")] = ""
    optional: (
        Annotated[list[Short], msgspec.Meta(description="The optional traces that are to go, such as `payment:12`.")]
        | None
    ) = None


class Erased(msgspec.Struct):
    orders: int


class Found(msgspec.Struct):
    traces: list[Trace]
    confirmation: str


class _AboutACustomer(Endpoint):
    read_scope = Scope.CUSTOMERS

    def findings(self) -> Findings:
        whom: Whom = self.query(Whom)
        if not (findings := whom.find(self.holder.shop)).traces:
            raise NotFound("The shop has no such customer.")
        return findings


class Traces(_AboutACustomer):
    @operation("find_customer", Found, query=Whom, scope=Scope.CUSTOMERS)
    def get(self, request: Request) -> HttpResponse:
        """List all that erasing a customer would touch, with what speaks against it."""
        findings = self.findings()
        return Response(Found(findings.traces, findings.confirmation))


class Export(_AboutACustomer):
    @operation("export_customer", customer_data.CustomerData, query=Whom, scope=Scope.CUSTOMERS)
    def get(self, request: Request) -> StreamingHttpResponse:
        """All that the shop has stored about a customer, to hand to them."""
        return StreamingHttpResponse(customer_data.document(self.findings()), "application/json")


class Erase(Endpoint):
    write_scope = Scope.CUSTOMERS

    @operation("erase_customer", Erased, body=validation.reader(Erasure), scope=write_scope)
    def post(self, request: Request) -> HttpResponse:
        self.refuse_if_match()
        asked: Erasure = validation.reader(Erasure).read(self.fields())[0]

        def erase() -> Erased:
            findings, confirmation = asked.find(self.holder.shop), asked.confirmation or None
            return Erased(erasure.erase(findings, confirmation=confirmation, ticked=asked.optional, by=self.sender))

        # A request with only these two fields keeps the fingerprint that it has in stored receipts.
        plain = not asked.confirmation and asked.optional is None
        return self.once(Whom(asked.email, asked.reference) if plain else asked, erase)
