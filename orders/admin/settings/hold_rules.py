"""A shop's hold rules."""

from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from django import forms
from django.contrib import admin
from django.utils.text import Truncator, capfirst

from orders import money
from orders.admin.base import PerShopAdmin
from orders.admin.settings.base import SettingsAdmin
from orders.admin.settings.forms import SettingsForm
from orders.models import HoldRule, Order
from orders.models.hold_rules import LISTS

#: A total that is for any currency is shown and typed as if in this one, with two decimals.
_LIKE_MOST = "EUR"
_RECENT_ORDERS = 1000


def _major(rule: HoldRule) -> Decimal | None:
    return None if rule.total_above is None else money.to_major(rule.total_above, rule.currency or _LIKE_MOST)


class HoldRuleForm(SettingsForm):
    total_above = forms.DecimalField(
        required=False,
        min_value=0,
        max_digits=15,
        help_text="Such as 500.00, with shipping and tax. For a currency without two decimals, name it below.",
    )

    class Meta:
        widgets = {
            **dict.fromkeys(["countries", "countries_except", "payment_methods"], forms.TextInput),
            **dict.fromkeys(["skus", "metadata"], forms.Textarea({"rows": 3})),
        }

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.initial["total_above"] = _major(self.instance)

    def clean(self) -> dict[str, Any]:
        typed = self.cleaned_data
        currency = typed.get("currency", "").upper()
        if typed.get("total_above") is not None:
            try:
                if not currency and {"total_above", "currency"} & {*self.changed_data}:
                    self._refuse_other_decimals(typed["shop"].slug if "shop" in typed else self.instance.shop_id)
                typed["total_above"] = money.to_minor(typed["total_above"], currency or _LIKE_MOST)
            except ValueError as error:
                self.add_error("total_above", str(error))
        return typed

    def _refuse_other_decimals(self, shop: str) -> None:
        recent = Order.objects.filter(tenant=shop).order_by("-id").values_list("currency", flat=True)[:_RECENT_ORDERS]
        if others := sorted(currency for currency in set(recent) if money.exponent(currency) != 2):
            raise ValueError(f"The shop has orders in {', '.join(others)}. Name the currency that this total is in.")


def _conditions(rule: HoldRule) -> Iterator[str]:
    if rule.total_above is not None:
        yield f"above {rule.currency} {_major(rule):,f}" if rule.currency else f"above {_major(rule):,f}"
    elif rule.currency:
        yield f"in {rule.currency}"
    for name, words in zip(LISTS, ["to", "not to", "paid by", "with", "with"], strict=True):
        if listed := ", ".join(getattr(rule, name).splitlines()):
            yield f"{words} {Truncator(listed).chars(80)}"


class HoldRuleAdmin(SettingsAdmin, PerShopAdmin):
    form = HoldRuleForm
    list_display = ("reason", "shop", "conditions", "set_in")
    fields = ("shop", "reason", "total_above", "currency", *LISTS)
    fixed_fields = ("shop",)
    ordering = ("shop", "id")
    intro = (
        "An order that meets all of a rule's conditions is held as it comes in, or when it is edited. "
        "It cannot ship until someone releases it."
    )

    @admin.display(description="Holds orders")
    def conditions(self, rule: HoldRule) -> str:
        return str(capfirst("; ".join(_conditions(rule))))

    def set_in(self, rule: HoldRule) -> str:
        return "The shop's file" if rule.from_file else "The back office"
