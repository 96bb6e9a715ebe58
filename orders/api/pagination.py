"""Pages by id, so that a page costs the same however deep it is, and new rows shift none."""

from dataclasses import dataclass
from typing import Annotated, Any

from msgspec import Meta
from rest_framework.pagination import BasePagination
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.utils.urls import replace_query_param

from orders.api import bodies
from orders.services import queries
from orders.values import LARGEST_ID


@dataclass(frozen=True)
class Window:
    before: Annotated[int, Meta(ge=0, le=LARGEST_ID)] = LARGEST_ID
    limit: Annotated[int, Meta(ge=1, le=200)] = 50


class NewestFirst(BasePagination):
    """The view has a `window`. In place of a queryset it gives `find(before, limit)`, which may be prepared SQL."""

    def paginate_queryset(self, queryset: Any, request: Request, view: Any = None) -> list[Any]:
        window: Window = view.window
        found: list[queries.Place] = queryset(window.before, window.limit + 1)
        page = next(queries.portions(found[: window.limit]), [])  # Very long orders end a page early.
        more = len(found) > len(page)
        self.next = replace_query_param(request.build_absolute_uri(), "before", page[-1].id) if more else None
        return page

    def get_paginated_response(self, data: Any) -> Response:
        return Response(bodies.Page(data, self.next))
