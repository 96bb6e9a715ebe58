"""A shop's locations."""

from typing import Any

from django.forms.models import construct_instance
from django.http import HttpRequest

from orders.admin.base import PerShopAdmin
from orders.admin.settings.base import SettingsAdmin
from orders.admin.settings.forms import SettingsForm
from orders.models import Location
from orders.services import locations
from orders.text import loosely


class LocationForm(SettingsForm):
    def clean_name(self) -> str:
        return loosely(self.cleaned_data["name"])

    def clean(self) -> None:
        if not self.errors:
            locations.check(construct_instance(self, self.instance))
            self.cleaned_data["position"] = self.instance.position


class LocationAdmin(SettingsAdmin, PerShopAdmin):
    form: Any = LocationForm
    list_display = ("name", "label", "shop", "position", "state")
    fields = ("shop", "name", "label", "position", "closed")
    fixed_fields = ("shop",)
    ordering = ("shop", "position", "number")
    intro = (
        "A shop with one warehouse needs none. For a second, add the present one first: "
        "the first location that a shop adds has all of its stock and reservations."
    )

    def state(self, location: Location) -> str:
        return "Closed" if location.closed else "Open"

    def has_delete_permission(self, request: HttpRequest, obj: Location | None = None) -> bool:
        """It is closed instead, since the stock's history names it."""
        return False
