"""The pages for uploads. One is always checked by a dry run, and loaded only when staff have seen that."""

from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet, Sum
from django.db.models.functions import Length
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect

from orders import files
from orders.admin.access import shops_of, signature, user_of
from orders.admin.files import upload_work
from orders.admin.files.upload_forms import OptionsForm, UploadForm
from orders.admin.pages import page, paged
from orders.models import SavedMapping, Upload

#: A file up to this size is dealt with in the request, and waits for no worker.
SMALL = 50_000


def _kinds_for(request: HttpRequest) -> dict[str, files.Kind]:
    return {name: kind for name, kind in files.KINDS.items() if user_of(request).has_perms(kind.permissions)}


def _own_uploads(request: HttpRequest) -> QuerySet[Upload]:
    if not (kinds := _kinds_for(request)):
        raise PermissionDenied
    return Upload.objects.filter(shop__in=list(shops_of(request)), kind__in=list(kinds))


def upload_list(request: HttpRequest) -> HttpResponse:
    recent, kinds = _own_uploads(request).order_by("-id")[:50], _kinds_for(request)
    mappings = SavedMapping.objects.filter(shop__in=list(shops_of(request)), kind__in=list(kinds)).order_by("name")
    if forgotten := request.POST.get("forget"):
        mappings.filter(id__in=[saved.id for saved in mappings if str(saved.id) == forgotten]).delete()
        return redirect("admin:orders_order_uploads")
    form = UploadForm(request.POST or None, request.FILES or None, shops=shops_of(request))
    form.offer(kinds, mappings)
    if not form.is_valid():
        return page(request, "uploads", "Upload a file", form=form, kinds=kinds, uploads=recent, mappings=mappings)
    file, shop, name, saved = (form.cleaned_data[field] for field in ("file", "shop", "kind", "mapping"))
    upload = Upload(
        shop_id=shop, kind=name, name=file.name, options=saved.options if saved else {}, **signature(request)
    )
    upload.save_with(file)
    return _begin(upload)


def _begin(upload: Upload) -> HttpResponse:
    if upload.parts.aggregate(size=Sum(Length("content"), default=0))["size"] <= SMALL:
        upload_work.work(upload.id)
    return redirect("admin:orders_order_upload", upload.id)


def _saved(form: OptionsForm, upload: Upload) -> bool:
    """Saves the options if they were given a name, and leaves only them in the form's data."""
    try:
        if name := form.cleaned_data.pop("save_as"):
            files.save_mapping(upload.shop, upload.kind, name, files.Options(**form.cleaned_data))
    except files.FileError as error:
        form.add_error("save_as", str(error))
    return not form.errors


def upload_page(request: HttpRequest, id: int) -> HttpResponse:
    upload = get_object_or_404(_own_uploads(request), id=id)
    kind, step = files.KINDS[upload.kind], request.POST.get("step")
    waiting = upload.stage in (Upload.Stage.CHECKED, Upload.Stage.FAILED)
    form = OptionsForm(request.POST if step == "check" else None, kind, upload)
    if step == "discard" and upload_work.discard(upload):
        return redirect("admin:orders_order_uploads")
    if step in ("stop", "discard"):
        upload_work.stop(upload)
        return redirect("admin:orders_order_upload", upload.id)
    if step == "windows" and waiting:
        upload_work.advance(upload, Upload.Stage.CHECKING, options=upload.options | {"encoding": "cp1252"})
        return _begin(upload)
    if step == "check" and waiting and form.is_valid() and _saved(form, upload):
        upload_work.advance(upload, Upload.Stage.CHECKING, options=form.cleaned_data)
        return _begin(upload)
    if step == "load":
        # Only what this very page previewed, and only once.
        if upload.stage == Upload.Stage.CHECKED and request.POST.get("turn") == str(upload.turn):
            upload_work.advance(upload, Upload.Stage.LOADING, **signature(request))
        return _begin(upload)
    results = upload.results.order_by("-problem", "row")
    here = paged(request, results.none() if upload.busy else results)
    doubts = 0 if upload.busy else results.filter(problem=True).count()
    return page(
        request, "upload", upload.name, upload=upload, kind=kind, form=waiting and form, here=here, doubts=doubts
    )
