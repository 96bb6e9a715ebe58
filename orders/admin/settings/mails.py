"""The wording of a shop's mail to its customers."""

from typing import Any

from django import forms
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect
from django.template.loader import render_to_string
from django.urls import URLPattern, path
from django.views.decorators.http import require_POST

from orders import mail_wording
from orders.admin.access import shops_of
from orders.admin.base import PerShopAdmin
from orders.admin.pages import page
from orders.admin.settings.base import SettingsAdmin
from orders.admin.settings.forms import SettingsForm
from orders.mail_templates import BadTemplate
from orders.models import MailSetting
from orders.models.shop import MAIL_KINDS

_PARTS = "subject", "body"


def _kind(asked: object) -> str:
    return str(asked) if asked in dict(MAIL_KINDS) else MAIL_KINDS[0][0]


class WordingForm(SettingsForm):
    """It shows the standard text where the shop has none, and stores none where that was left as it is.

    So a shop that only turns a mail off still gets a later release's wording.
    """

    class Meta:
        widgets = {"body": forms.Textarea({"rows": 16, "class": "code"})}
        help_texts = {"body": "Plain text with variables. Empty it to get the standard text back."}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.kind = self.initial["kind"] = _kind(self.instance.kind or self.data.get("kind", self.initial.get("kind")))
        self.standard = dict(zip(_PARTS, mail_wording.standard(self.kind), strict=True))
        for part in _PARTS:
            self.initial[part] = self.initial.get(part) or self.standard[part]

    def clean(self) -> dict[str, Any]:
        super().clean()
        # Of any kind, since without scripts the text does not follow the choice of another.
        standard = {text for kind, _ in MAIL_KINDS for text in mail_wording.standard(kind)}
        return self.cleaned_data | {part: "" for part in _PARTS if self.cleaned_data.get(part) in standard}


class MailSettingAdmin(SettingsAdmin, PerShopAdmin):
    form = WordingForm
    fields = ("shop", "kind", "enabled", *_PARTS)
    fixed_fields = ("shop", "kind")
    change_form_template = "orders/admin/settings/mail.html"

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        """Every mail that goes out, whether or not the shop has a row for it."""
        if not self.has_view_or_change_permission(request):
            raise PermissionDenied
        stored = {(row.shop_id, row.kind): row for row in self.get_queryset(request)}
        mails = {
            shop: [self._listed(stored.get((slug, k)) or MailSetting(shop=shop, kind=k)) for k, _ in MAIL_KINDS]
            for slug, shop in shops_of(request).items()
        }
        intro = "What customers are sent. Open one to reword it or turn it off."
        return page(request, "settings/mails", "E-mails", intro=intro, mails=mails)

    def _listed(self, row: MailSetting) -> tuple[MailSetting, str, str]:
        url = self.url("change", row.pk) if row.pk else f"{self.url('add')}?shop={row.shop_id}&kind={row.kind}"
        return row, row.subject or mail_wording.standard(row.kind)[0], url

    def add_view(self, request: HttpRequest, form_url: str = "", extra_context: Any = None) -> HttpResponse:
        """Links to a mail's wording lead here, and need not know whether the shop has its own yet."""
        asked = self.get_queryset(request).filter(shop=request.GET.get("shop", ""), kind=request.GET.get("kind", ""))
        if request.method == "GET" and (row := asked.first()):
            return redirect(self.url("change", row.pk))
        return super().add_view(request, form_url, {"title": "Reword an e-mail"})

    def title_of(self, row: MailSetting) -> str:
        return f"E-mail: {row}"

    def render_change_form(self, request: HttpRequest, context: dict[str, Any], *args: Any, **kwargs: Any) -> Any:
        form = context["adminform"].form
        typed = {part: form.data.get(part, form.initial[part]) for part in _PARTS}
        shop = form.instance.shop_id or form.initial.get("shop", "")
        context |= _preview(request, shop, form.kind, typed) | {"shop": shop}
        return super().render_change_form(request, context, *args, **kwargs)

    def get_urls(self) -> list[URLPattern]:
        view = self.admin_site.admin_view(require_POST(self.preview))
        return [path("preview/", view, name="orders_mailsetting_preview"), *super().get_urls()]

    def preview(self, request: HttpRequest) -> HttpResponse:
        if not self.has_view_or_change_permission(request):
            raise PermissionDenied
        kind, typed = _kind(request.POST.get("kind")), {part: request.POST.get(part, "") for part in _PARTS}
        context = _preview(request, request.POST.get("shop", ""), kind, typed)
        return JsonResponse(
            {
                "preview": render_to_string("orders/admin/settings/mail_preview.html", context),
                "variables": render_to_string("orders/admin/settings/mail_variables.html", context),
                "standard": dict(zip(_PARTS, mail_wording.standard(kind), strict=True)),
            }
        )


def _preview(request: HttpRequest, slug: str, kind: str, typed: dict[str, str]) -> dict[str, Any]:
    shops = shops_of(request)
    values = mail_wording.sample(kind) | {"shop": str(shops.get(slug) or next(iter(shops.values()), ""))}
    shown: dict[str, Any] = {"kind": kind, "variables": mail_wording.variables(values)}
    for part, standard in zip(_PARTS, mail_wording.standard(kind), strict=True):
        try:
            shown[part] = mail_wording.try_out(typed[part].strip() or standard, values).strip()
        except BadTemplate as error:
            shown["fault"] = f"The {part} cannot be used. {error}"
    return shown
