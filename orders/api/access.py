"""Who is calling: a key names one shop, and has scopes."""

from typing import Any

from rest_framework.authentication import BaseAuthentication
from rest_framework.exceptions import APIException, AuthenticationFailed, Throttled
from rest_framework.permissions import SAFE_METHODS, BasePermission
from rest_framework.request import Request

from orders.api import rights
from orders.api.throttles import FailedKeyRate
from orders.models import ApiKey
from orders.scopes import Scope
from orders.services.queries import KeyHolder, key_holder


class BearerKey(BaseAuthentication):
    def authenticate(self, request: Request) -> tuple[Any, KeyHolder]:
        scheme, _, key = request.META.get("HTTP_AUTHORIZATION", "").partition(" ")
        if scheme.lower() != "bearer":
            raise _refusal(request, "Send an API key as `Authorization: Bearer KEY`.")
        # Looked up on every request, so that revoking a key takes effect at once.
        if (holder := key_holder(ApiKey.hash(key.strip()))) is None:
            raise _refusal(request, "This API key is unknown or has been revoked.")
        return None, holder

    def authenticate_header(self, request: Request) -> str:
        return "Bearer"


def _refusal(request: Request, detail: str) -> APIException:
    """DRF asks a view's throttles only after authentication has passed, so failures are counted here."""
    if (throttle := FailedKeyRate()).allow_request(request, None):
        return AuthenticationFailed(detail)
    return Throttled(throttle.wait(), "Too many requests have had no valid API key.")


class KeyAllows(BasePermission):
    message = "This API key is read-only."

    def has_permission(self, request: Request, view: object) -> bool:
        holder = request.auth
        reading = request.method in SAFE_METHODS
        if not isinstance(holder, KeyHolder) or (holder.read_only and not reading):
            return False
        if holder.warehouse and request.method not in getattr(view, "for_warehouses", ()):
            raise rights.Forbidden("A warehouse's key cannot use this.")
        if scope := getattr(view, "read_scope", None) if reading else getattr(view, "write_scope", Scope.ALL):
            rights.require(holder, scope)
        return True
