"""The places where a shop keeps stock. A shop that has set up none has one without a name."""

from collections.abc import Iterable

from django.core.validators import RegexValidator
from django.db import models

from actors import Prepared, once_per_batch
from orders.models.shop import Shop
from orders.refusals import invalid
from orders.text import loosely

#: The number of the location that a shop starts with. The first one that it sets up takes this number, and with it the
#: stock. Rows say nothing about locations while all their units are here, so such a shop pays nothing for the others.
ORIGINAL = 0

_NAME = RegexValidator(r"\A[a-z0-9][a-z0-9_-]*\Z", "It must be letters, digits, - and _, such as home or depot-2.")


class Location(models.Model):
    shop = models.ForeignKey(Shop, models.CASCADE, related_name="locations")
    #: What stocks and lines know it by, so that it can be renamed and reordered without touching them.
    number = models.PositiveIntegerField(editable=False, blank=True)
    name = models.CharField(
        max_length=50, validators=[_NAME], help_text="What the API and files call it, such as depot."
    )
    label = models.CharField(max_length=200, blank=True, help_text="What staff see, if not the name.")
    position = models.PositiveSmallIntegerField(
        blank=True, help_text="Orders are filled from the lowest first. Leave it empty for the last place."
    )
    closed = models.BooleanField(default=False, help_text="It takes no more stock or orders. It must be empty.")

    class Meta:
        ordering = ["position", "number"]
        default_permissions = ("add", "change", "view")
        constraints = [
            models.UniqueConstraint(fields=["shop", "name"], name="orders_location_name_once"),
            models.UniqueConstraint(fields=["shop", "number"], name="orders_location_number_once"),
        ]

    def __str__(self) -> str:
        return self.label or self.name


class Locations:
    """One shop's, in its order."""

    def __init__(self, stored: Iterable[Location]) -> None:
        self.all = list(stored) or [Location(number=ORIGINAL, position=1)]
        self.open = [location for location in self.all if not location.closed]
        self.by_number = {location.number: location for location in self.all}

    @property
    def several(self) -> bool:
        """If not, no page or answer mentions locations."""
        return len(self.open) > 1

    @property
    def first(self) -> Location:
        return self.open[0]

    def named(self, name: str | None, field: str = "location", *, closed_too: bool = False) -> Location:
        """By its name or label, in any case. No name means the first."""
        if not name:
            return self.first
        wanted = loosely(name)
        by_label = [one for one in self.all if loosely(one.label) == wanted]
        if not (found := [one for one in self.all if one.name == wanted] or by_label):
            known = ", ".join(one.name for one in self.open)
            raise invalid(field, f"The shop has no location {name!r}. It has {known or 'set up none'}.")
        if found[0].closed and not closed_too:
            raise invalid(field, f"The location {found[0].name} is closed.")
        return found[0]


@once_per_batch
def locations_of(tenant: str) -> Locations:
    return Locations(_locations(tenant))


@Prepared
def _locations(tenant: str) -> models.QuerySet[Location]:
    return Location.objects.filter(shop=tenant)
