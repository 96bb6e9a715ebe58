"""What the engine's pages let a user see."""

from typing import Any, TypeVar

from django.contrib.admin import AdminSite
from django.db.models import Model, QuerySet
from django.http import HttpRequest

from actors.declare.registry import ActorType, hosted

M = TypeVar("M", bound=Model)


def own(site: AdminSite, request: HttpRequest, rows: QuerySet[M]) -> QuerySet[M]:
    """The rows of the user's tenants. Without the site's hook, or if it gives None, that is all of them."""
    tenants = site.actor_tenants(request) if hasattr(site, "actor_tenants") else None
    return rows if tenants is None else rows.filter(tenant__in=tenants)


def visible_types(request: HttpRequest) -> dict[str, ActorType]:
    return {
        name: actor_type
        for name, actor_type in sorted(hosted.items())
        if request.user.has_perm(actor_type.permission("view"))
    }


class ReadOnly:
    """For a ModelAdmin whose rows no form may write."""

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False
