"""Shows all that knows a customer, and then exports it or erases just that."""

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponseBase, StreamingHttpResponse
from django.shortcuts import redirect
from django.utils import timezone

from orders.admin.access import require, shops_of, signature
from orders.admin.commands.fields import ShopField, ShopsForm
from orders.admin.pages import page
from orders.admin.wording import counted
from orders.api import customer_data
from orders.services import erasure, search
from orders.services.erasure.traces import Findings, Kind

_TITLE = "Export or erase a customer"
#: For each kind of trace, its heading and what erasure does to it.
_SECTIONS: dict[Kind, tuple[str, str]] = {
    "order": (
        "Orders",
        "Each loses its name, e-mail, addresses, ids, metadata, notes and reasons, also in its past. "
        "So do its payments and stored mail. States and money stay.",
    ),
    "mention": ("Other customers' orders that mention them", "Only their name and address are struck out."),
    "payment": ("Payments from files", "Each loses its payer, text and notes. The money stays."),
    "message": ("Queued, failed or ignored messages", "Each loses their details, and can still be handled."),
    "upload": ("Uploaded files", "Any may name them, so each is discarded with its results. What it loaded stays."),
}


class CustomerForm(ShopsForm):
    shop = ShopField()
    customer = forms.CharField(label="E-mail or order reference", max_length=254)

    def find(self) -> Findings | None:
        """None if the form has an error."""
        if not self.is_valid():
            return None
        tenant, typed = self.cleaned_data["shop"], self.cleaned_data["customer"]
        if search.by_reference(tenant, typed) or "@" not in typed:
            findings = erasure.find(tenant, reference=typed)
        else:
            findings = erasure.find(tenant, email=typed)
        if not findings.traces:
            self.add_error("customer", "No such customer. If you have only a name, search for their order first.")
        return findings if findings.traces else None


def erase_page(request: HttpRequest) -> HttpResponseBase:
    require(request, "orders.erase_order", "orders.view_order")
    form = CustomerForm(request.POST or None, shops=shops_of(request), initial=request.GET.dict())
    if (findings := form.find()) is None:
        return page(request, "erase", _TITLE, form=form)
    if "export" in request.POST:
        disposition = {"Content-Disposition": f'attachment; filename="customer-{timezone.localdate()}.json"'}
        return StreamingHttpResponse(customer_data.document(findings), "application/json", headers=disposition)
    if "confirmed" not in request.POST:
        return _show(request, form, findings)
    confirmation, ticked = request.POST["confirmed"], request.POST.getlist("ticked")
    try:
        count = erasure.erase(findings, confirmation=confirmation, ticked=ticked, **signature(request))
    except erasure.FindingsChanged as change:
        return _show(request, form, findings, changed=str(change))
    where = f" from {counted(count, 'order')}" if count else ""
    messages.success(request, f"The customer has been erased{where}.")
    return redirect(request.path)


def _show(request: HttpRequest, form: CustomerForm, findings: Findings, changed: str = "") -> HttpResponseBase:
    sections = [
        (heading, effect, traces)
        for kind, (heading, effect) in _SECTIONS.items()
        if (traces := [trace for trace in findings.traces if trace.kind == kind])
    ]
    warned = sum(bool(trace.warnings) for trace in findings.chosen())
    context = {"form": form, "findings": findings, "sections": sections, "warned": warned, "changed": changed}
    return page(request, "erase", _TITLE, status=409 if changed else 200, **context)
