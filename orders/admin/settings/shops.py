"""A shop's settings: itself, its payment methods and its API keys."""

from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import QuerySet
from django.forms.utils import flatatt
from django.http import HttpRequest, HttpResponse
from django.utils import timezone
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString

from orders.admin import once
from orders.admin.access import shops_of, user_of
from orders.admin.base import PerShopAdmin
from orders.admin.settings.base import SettingsAdmin
from orders.admin.settings.forms import SettingsForm
from orders.admin.wording import counted
from orders.models import ApiKey, Location, Shop
from orders.models.shop import time_zones
from orders.scopes import OF_A_WAREHOUSE, Scope
from orders.services.changes import recorded


class ZoneSelect(forms.Widget):
    """Django's `Select` renders two templates for each option, which for 600 zones is most of the page's time."""

    def render(self, name: str, value: Any, attrs: Any = None, renderer: Any = None) -> SafeString:
        zones = ((" selected" if zone == value else "", zone) for zone in sorted(time_zones()))
        options = format_html_join("", '<option value="{1}"{0}>{1}</option>', zones)
        return format_html('<select name="{}"{}>{}</select>', name, flatatt(attrs or {}), options)


class ShopAdmin(SettingsAdmin, PerShopAdmin):
    shop_field = "slug"
    list_display = ("name", "slug", "time_zone", "sender")
    fixed_fields = ("slug",)
    exclude = ("staff",)
    ordering = ("name",)

    def formfield_for_dbfield(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        if db_field.name == "time_zone":
            kwargs["widget"] = ZoneSelect
        return super().formfield_for_dbfield(db_field, request, **kwargs)

    def has_add_permission(self, request: HttpRequest) -> bool:
        """Whether a slug is free tells of other shops."""
        return user_of(request).is_superuser

    def has_delete_permission(self, request: HttpRequest, obj: Shop | None = None) -> bool:
        """Its orders would be left without it."""
        return False


class PaymentMethodAdmin(SettingsAdmin, PerShopAdmin):
    list_display = ("method", "shop", "window_minutes", "instructions")
    fields = ("shop", "method", "window_minutes", "instructions")
    fixed_fields = ("shop", "method")
    ordering = ("shop", "method")
    intro = (
        "Every shop has card, transfer, cash_on_delivery and invoice. Add any other here, such as paypal, "
        "or one of those to give it its own time to pay, or instructions."
    )


class NewKeyForm(SettingsForm):
    scopes = forms.MultipleChoiceField(
        label="Besides reading, it may",
        choices=Scope.choices,
        widget=forms.CheckboxSelectMultiple,
        required=False,
        initial=[Scope.ORDERS.value, Scope.PAYMENTS.value],
        help_text="The first two suit a storefront. Without Refunds, the key is refused whatever would pay money back, "
        "such as cancelling a paid order.",
    )

    def clean(self) -> None:
        super().clean()
        if location := self.cleaned_data.get("location"):
            self.cleaned_data["scopes"] = list(OF_A_WAREHOUSE)
            if location.shop != self.cleaned_data.get("shop"):
                self.add_error("location", f"That is a location of {location.shop}.")


def _locations(request: HttpRequest) -> QuerySet[Location]:
    return Location.objects.filter(shop__in=list(shops_of(request)), closed=False)


class ApiKeyAdmin(SettingsAdmin, PerShopAdmin):
    intro = "A storefront or another program needs one to call the API."
    list_display = ("__str__", "shop", "access", "created_at", "revoked_at")
    fixed_fields = ("shop", "access", "created_at", "revoked_at")
    row_actions = ("revoke_one",)
    change_form_template = "orders/admin/settings/key.html"
    ordering = ("-id",)
    actions = ("revoke",)

    def access(self, key: ApiKey) -> str:
        if key.revoked_at:
            return "None"
        if key.location:
            return f"The work of {key.location}"
        if key.read_only or not key.scopes:
            return "Read"
        return "Everything" if Scope.ALL in key.scopes else ", ".join(["Read", *key.scopes])

    def get_form(self, request: HttpRequest, obj: ApiKey | None = None, change: bool = False, **kwargs: Any) -> Any:
        """A key's rights never change, so that whoever has one can count on what it cannot do."""
        return super().get_form(request, obj, change, **kwargs, form=SettingsForm if obj else NewKeyForm)

    def get_fields(self, request: HttpRequest, obj: ApiKey | None = None) -> Any:
        if obj:
            return ["name", *self.fixed_fields]
        return ["shop", "name", "scopes", *["location"] * _locations(request).exists()]

    def formfield_for_foreignkey(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        if db_field.name != "location":
            return super().formfield_for_foreignkey(db_field, request, **kwargs)
        advice = "Then it sees and ships only what is handed over there, and counts that stock. No tick matters."
        return forms.ModelChoiceField(
            _locations(request), label="For the warehouse at", required=False, help_text=advice
        )

    def has_delete_permission(self, request: HttpRequest, obj: ApiKey | None = None) -> bool:
        """A revoked key stays, since histories name it."""
        return False

    def save_model(self, request: HttpRequest, obj: ApiKey, form: Any, change: bool) -> None:
        if change:
            obj.save(update_fields=["name"])
        else:
            obj.scopes = form.cleaned_data["scopes"]  # Django takes an empty choice for none made.
            vars(obj)["key"] = obj.generate()
            obj.save()

    def response_add(self, request: HttpRequest, obj: ApiKey, post_url_continue: str | None = None) -> HttpResponse:
        advice = "Your storefront sends it as Authorization: Bearer, followed by the key."
        return once.show(request, once.Secret("Your new API key", vars(obj)["key"], self.url("changelist"), advice))

    @admin.action(description="Revoke the selected keys", permissions=["change"])
    def revoke(self, request: HttpRequest, keys: QuerySet[ApiKey]) -> None:
        count = 0
        for key in keys.order_by("id"):
            with recorded(key, user_of(request).get_username()):
                count += ApiKey.objects.filter(id=key.id, revoked_at=None).update(revoked_at=timezone.now())
        self.message_user(request, f"Revoked {counted(count, 'key')}.")

    def revoke_one(self, request: HttpRequest, key: ApiKey) -> None:
        ApiKey.objects.filter(id=key.id, revoked_at=None).update(revoked_at=timezone.now())
        self.message_user(request, "The key is revoked.")
