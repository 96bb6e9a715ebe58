"""A shop's accounts with providers, and what those have reported."""

from typing import Any

from django import forms
from django.conf import settings
from django.contrib import admin
from django.http import HttpRequest
from django.utils.text import capfirst

from actors.admin.access import ReadOnly
from orders.admin.access import user_of
from orders.admin.base import PerShopAdmin
from orders.admin.pages import order_link
from orders.admin.settings.base import SettingsAdmin
from orders.admin.settings.forms import SettingsForm
from orders.models import IncomingMessage, ProviderAccount
from orders.secrets import SecretField

_SECRETS = {field.name: field for field in ProviderAccount._meta.fields if isinstance(field, SecretField)}


def _stored(account: ProviderAccount, secret: str) -> str:
    """Still encrypted, so that a secret whose key is lost can be replaced."""
    return str(vars(account)[secret])


class AccountForm(SettingsForm):
    """Secrets go in and never come out. One that is left empty stays as it is."""

    remove = forms.MultipleChoiceField(
        choices=[(name, capfirst(field.verbose_name)) for name, field in _SECRETS.items()],
        widget=forms.CheckboxSelectMultiple,
        required=False,
    )

    def __init__(
        self, data: Any = None, files: Any = None, instance: ProviderAccount | None = None, **options: Any
    ) -> None:
        stored = [name for name in _SECRETS if instance and _stored(instance, name)]
        for name in stored:
            setattr(instance, name, "")
        super().__init__(data, files, instance=instance, **options)
        for name in _SECRETS.keys() & self.fields.keys():
            hint = "Set. Type to replace it." if name in stored else "Not set"
            self.fields[name].widget = forms.PasswordInput({"placeholder": hint, "autocomplete": "new-password"})


class ProviderAccountAdmin(SettingsAdmin, PerShopAdmin):
    form = AccountForm
    heading = "Providers"
    intro = "With a payment provider, card payments and refunds run by themselves. With a tracker, deliveries do."
    list_display = ("provider", "shop", "has_api_key", "has_webhook_secret")
    fixed_fields = ("shop", "provider", "webhook_address")
    ordering = ("shop", "provider")

    @admin.display(boolean=True, description="API key")
    def has_api_key(self, account: ProviderAccount) -> bool:
        return bool(_stored(account, "api_key"))

    @admin.display(boolean=True, description="webhook secret")
    def has_webhook_secret(self, account: ProviderAccount) -> bool:
        return bool(_stored(account, "webhook_secret"))

    @admin.display(description="its webhooks go to")
    def webhook_address(self, account: ProviderAccount) -> str:
        return f"{settings.PUBLIC_URL}/webhooks/{account.provider}/{account.shop_id}/"

    def get_fields(self, request: HttpRequest, obj: ProviderAccount | None = None) -> Any:
        if obj and not self.has_change_permission(request, obj):
            return ["shop", "provider", "webhook_address"]
        # Whoever can change where the calls go can read the key that goes with them.
        base = ["api_base"] if user_of(request).is_superuser else []
        return ["shop", "provider", *_SECRETS, *(["remove", "webhook_address"] if obj else []), *base]

    def save_model(self, request: HttpRequest, obj: ProviderAccount, form: Any, change: bool) -> None:
        """The form has left the untyped secrets empty, so only what was typed or removed is written."""
        changed = {*form.changed_data, *form.cleaned_data["remove"]} - {"remove"}
        obj.save(update_fields=changed if change else None)


class IncomingMessageAdmin(ReadOnly, PerShopAdmin):
    heading = "Provider messages"
    intro = "What providers have reported. One that came early is kept, and applied as soon as it can be."
    list_display = ("received_at", "provider", "kind", "about", "status", "reason")
    list_filter = ("status",)
    list_select_related = ("order",)
    search_fields = ("subject__exact",)
    search_help_text = "A whole payment id or tracking number."
    ordering = ("-id",)
    sortable_by = ()
    exclude = ("order",)
    readonly_fields = ("about",)

    @admin.display(description="order")
    def about(self, message: IncomingMessage) -> str:
        return order_link(message.order) if message.order else ""
