"""A shop's reasons to hold an order. `rules/screening.py` applies them."""

import re
from collections.abc import Callable
from functools import cached_property

from babel import Locale
from django.core.exceptions import ValidationError
from django.core.validators import MaxValueValidator, MinValueValidator, ProhibitNullCharactersValidator
from django.db import models

from actors import Prepared, once_per_batch
from orders import details, money
from orders.models.shop import Shop
from orders.text import loosely

#: In common use, though ISO 3166 has other codes for them.
_ALSO_WRITTEN = {"UK": "GB", "EL": "GR"}
_NO_NUL = [ProhibitNullCharactersValidator()]
LISTS = "countries", "countries_except", "payment_methods", "skus", "metadata"


def country_code(written: str) -> str:
    code = details.tax_country(details.Address(country=written))
    return _ALSO_WRITTEN.get(code, code)


def _items(text: str, separators: str = ",;\n") -> list[str]:
    return [item.strip() for item in re.split(f"[{separators}]", text) if item.strip()]


def validate_countries(text: str) -> None:
    for written in _items(text):
        code = country_code(written)
        if code == details.UNKNOWN_COUNTRY or code in ("EU", "EZ", "UN") or code not in Locale("en").territories:
            raise ValidationError(f"{written!r} is not a country. Use codes such as DE, with commas between them.")


def validate_metadata(text: str) -> None:
    for line in _items(text, "\n"):
        if not all(part.strip() for part in line.partition("=")):
            raise ValidationError(f"Write {line!r} as a key and its value, such as risk = high.")


def _list(verbose_name: str, help_text: str, *validators: Callable[[str], None]) -> "models.TextField[str, str]":
    checks: list[Callable[[str], None]] = [*_NO_NUL, *validators]
    return models.TextField(verbose_name, blank=True, default="", help_text=help_text, validators=checks)


class HoldRule(models.Model):
    """It holds an order that meets all of the conditions that are filled in."""

    shop = models.ForeignKey(Shop, models.CASCADE, related_name="hold_rules")
    reason = models.CharField(
        max_length=500, validators=_NO_NUL, help_text="Staff see it on the order. The customer does not."
    )
    total_above = models.BigIntegerField(
        "total above, in minor units",
        null=True,
        blank=True,
        validators=[MinValueValidator(0), MaxValueValidator(money.LARGEST_AMOUNT)],
    )
    currency = models.CharField(max_length=3, blank=True, default="", help_text="Such as EUR. Leave it empty for any.")
    countries = _list("to one of these countries", "Such as US, CA.", validate_countries)
    countries_except = _list("to none of these countries", "Such as DE, AT.", validate_countries)
    payment_methods = _list("paid by one of these methods", "Such as invoice, cash_on_delivery.")
    skus = _list("with one of these SKUs", "One on each line.")
    metadata = _list(
        "with this metadata",
        "One on each line, such as risk = high. Repeat a key to allow it several values.",
        validate_metadata,
    )
    #: The next file that lists hold rules replaces it.
    from_file = models.BooleanField(default=False, editable=False)

    def __str__(self) -> str:
        return self.reason

    def clean(self) -> None:
        self.reason, self.currency = self.reason.strip(), self.currency.upper()
        if not self.reason:
            raise ValidationError({"reason": "It must not be blank."})
        if self.currency and self.currency not in money.currencies():
            raise ValidationError({"currency": f"{self.currency} is not an ISO 4217 currency code."})
        if self.total_above is None and not self.currency and not any(_items(getattr(self, name)) for name in LISTS):
            raise ValidationError("A rule needs a condition. A total above 0 holds every order that is not free.")
        if self.shop_id and (unknown := self.methods - self.shop.methods.keys()):
            known = ", ".join(self.shop.methods)
            raise ValidationError({"payment_methods": f"The shop has no {', '.join(sorted(unknown))}. It has {known}."})

    @cached_property
    def included_countries(self) -> set[str]:
        return set(map(country_code, _items(self.countries)))

    @cached_property
    def excepted_countries(self) -> set[str]:
        return set(map(country_code, _items(self.countries_except)))

    @cached_property
    def methods(self) -> set[str]:
        return {method.lower().replace(" ", "_") for method in _items(self.payment_methods)}

    @cached_property
    def loose_skus(self) -> set[str]:
        return set(map(loosely, _items(self.skus, "\n")))

    @cached_property
    def values_by_key(self) -> dict[str, set[str]]:
        """Both as `text.loosely` gives them."""
        values: dict[str, set[str]] = {}
        for line in _items(self.metadata, "\n"):
            key, _, value = line.partition("=")
            values.setdefault(loosely(key), set()).add(loosely(value))
        return values


@once_per_batch
def hold_rules_of(tenant: str) -> list[HoldRule]:
    return _hold_rules(tenant)


@Prepared
def _hold_rules(slug: str) -> models.QuerySet[HoldRule]:
    return HoldRule.objects.filter(shop=slug).order_by("id")
