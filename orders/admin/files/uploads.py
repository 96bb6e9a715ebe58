"""The pages for uploads. One is always checked by a dry run, and loaded only when staff have seen that."""

from typing import Any

from django import forms
from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet, Sum
from django.db.models.functions import Length
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.template.defaultfilters import filesizeformat

from orders import files
from orders.admin.access import shops_of, signature, user_of
from orders.admin.commands.fields import ShopField, ShopsForm
from orders.admin.files import upload_work
from orders.admin.pages import page, paged
from orders.models import Upload
from orders.models.shop import method_label

MOST_BYTES = 100 * 2**20
#: A file up to this size is dealt with in the request, and waits for no worker.
SMALL = 50_000
_OWN_OPTIONS = {name for kind in files.KINDS.values() for name in kind.options}


class OptionsForm(ShopsForm):
    currency = forms.CharField(required=False, max_length=3, help_text="For rows that name none.")
    carrier = forms.CharField(required=False, max_length=255, help_text="For rows that name none.")
    method = forms.ChoiceField(label="Book them as", initial="transfer")
    again = forms.BooleanField(label="Apply it although it has been loaded before", required=False)
    decimal = forms.ChoiceField(
        label="Decimal mark", required=False, choices=[("", "As the file shows"), (".", "1,234.50"), (",", "1.234,50")]
    )
    dates = forms.ChoiceField(
        required=False,
        choices=[("", "As the file shows"), ("dmy", "Day first"), ("mdy", "Month first"), ("ymd", "Year first")],
    )
    encoding = forms.CharField(required=False, max_length=40, help_text="Such as cp1251.")
    sheet = forms.CharField(required=False, max_length=100, help_text="Of a workbook.")
    columns = forms.CharField(label="Map", required=False, max_length=5000, widget=forms.Textarea({"rows": 3}))

    def __init__(self, data: Any, kind: files.Kind, upload: Upload) -> None:
        options = upload.options
        columns = "\n".join(f"{field}={column}" for field, column in options.get("columns", {}).items())
        super().__init__(data, initial=options | {"columns": columns})
        method: Any = self.fields["method"]
        method.choices = [(name, method_label(name)) for name in upload.shop.methods]
        for name in _OWN_OPTIONS - set(kind.options):
            del self.fields[name]
        self.fields["columns"].help_text = f"One field=Column a line. The fields are {', '.join(kind.fields)}."

    def clean_columns(self) -> dict[str, str]:
        pairs = [line.partition("=") for line in self.cleaned_data["columns"].splitlines() if line.strip()]
        if not all(sign for _, sign, _ in pairs):
            raise forms.ValidationError("Write each line as field=Column, such as reference=Invoice number.")
        return {field.strip(): column.strip() for field, _, column in pairs}


class UploadForm(ShopsForm):
    kind = forms.ChoiceField(label="What is in it", widget=forms.RadioSelect)
    shop = ShopField()
    file = forms.FileField(help_text=f"CSV or XLSX, up to {MOST_BYTES // 2**20} MB.")

    def clean_file(self) -> Any:
        if (file := self.cleaned_data["file"]).size > MOST_BYTES:
            raise forms.ValidationError(f"It has {filesizeformat(file.size)}. Split it, or use the command line.")
        return file


def _kinds_for(request: HttpRequest) -> dict[str, files.Kind]:
    return {name: kind for name, kind in files.KINDS.items() if user_of(request).has_perms(kind.permissions)}


def _own_uploads(request: HttpRequest) -> QuerySet[Upload]:
    if not (kinds := _kinds_for(request)):
        raise PermissionDenied
    return Upload.objects.filter(shop__in=list(shops_of(request)), kind__in=list(kinds))


def upload_list(request: HttpRequest) -> HttpResponse:
    recent, kinds = _own_uploads(request).order_by("-id")[:50], _kinds_for(request)
    form = UploadForm(request.POST or None, request.FILES or None, shops=shops_of(request))
    kind: Any = form.fields["kind"]
    kind.choices, kind.initial = [(name, name) for name in kinds], next(iter(kinds))
    if not form.is_valid():
        return page(request, "uploads", "Upload a file", form=form, kinds=kinds, uploads=recent)
    file, shop, name = (form.cleaned_data[field] for field in ("file", "shop", "kind"))
    upload = Upload(shop_id=shop, kind=name, name=file.name, options={}, **signature(request))
    upload.save_with(file)
    return _begin(upload)


def _begin(upload: Upload) -> HttpResponse:
    if upload.parts.aggregate(size=Sum(Length("content"), default=0))["size"] <= SMALL:
        upload_work.work(upload.id)
    return redirect("admin:orders_order_upload", upload.id)


def upload_page(request: HttpRequest, id: int) -> HttpResponse:
    upload = get_object_or_404(_own_uploads(request), id=id)
    kind, step = files.KINDS[upload.kind], request.POST.get("step")
    waiting = upload.stage in (Upload.Stage.CHECKED, Upload.Stage.FAILED)
    form = OptionsForm(request.POST if step == "check" else None, kind, upload)
    if step == "discard":
        Upload.objects.filter(id=id).only("id").delete()
        return redirect("admin:orders_order_uploads")
    if step == "check" and waiting and form.is_valid():
        upload_work.advance(upload, Upload.Stage.CHECKING, options=form.cleaned_data)
        return _begin(upload)
    if step == "load":
        # Only what this very page previewed, and only once.
        if upload.stage == Upload.Stage.CHECKED and request.POST.get("turn") == str(upload.turn):
            upload_work.advance(upload, Upload.Stage.LOADING, **signature(request))
        return _begin(upload)
    results = upload.results.order_by("-problem", "row")
    here = paged(request, results.none() if upload.busy else results)
    return page(request, "upload", upload.name, upload=upload, kind=kind, form=waiting and form, here=here)
