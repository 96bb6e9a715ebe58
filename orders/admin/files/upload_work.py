"""Checks and loads uploads. A file is safe to load twice, so one whose worker died is simply begun again."""

from datetime import timedelta
from itertools import islice
from tempfile import TemporaryFile
from typing import IO, Any

from django.db import transaction
from django.db.models import F, Q, QuerySet
from django.db.models.functions import Now
from django.utils import timezone

from actors.errors import storable
from orders import files, money
from orders.admin.files.upload_forms import LABELS
from orders.models import Upload, UploadResult

Stage = Upload.Stage

#: A file and its results name customers, so they do not stay long.
KEPT = timedelta(days=1)
LEASE = timedelta(minutes=1)
_ATTEMPTS = 3
_NOTHING = "It was stopped before any row went in."
_BUSY = Q(stage__in=[Stage.CHECKING, Stage.LOADING])


class _TakenOver(Exception):
    """The upload has been discarded, or given to another worker."""


def advance(upload: Upload, stage: str, **changes: Any) -> None:
    """Queue its next stage, unless someone else has since it was read."""
    unchanged = Upload.objects.filter(id=upload.id, turn=upload.turn, stage=upload.stage)
    unchanged.update(
        stage=stage, attempts=0, rows_done=0, rows_total=0, summary="", format="", consequences="", lacks="", **changes
    )


def waiting_uploads() -> QuerySet[Upload]:
    return Upload.objects.filter(_BUSY, Q(leased_until=None) | Q(leased_until__lt=Now()))


def stop(upload: Upload) -> None:
    """The load ends after its present batch, or at once if no worker has it."""
    if Upload.objects.filter(id=upload.id, stage=Stage.LOADING).update(stopping=True):
        work(upload.id)


def discard(upload: Upload) -> bool:
    """Unless it is being loaded, since its results are the record of what went in."""
    with transaction.atomic():
        # The lock keeps a worker from adding results between their deletion and that of the upload.
        idle = Upload.objects.select_for_update().filter(id=upload.id).exclude(stage=Stage.LOADING).only("id").first()
        return bool(idle and idle.delete())


def work(id: int | None = None) -> int:
    """Take one upload through the stage that it is queued for. Returns how many."""
    due = waiting_uploads().filter(Q(id=id) if id else Q())
    with transaction.atomic():
        if (upload := due.select_for_update(skip_locked=True).order_by("id").first()) is None:
            return 0
        due.filter(id=upload.id).update(turn=F("turn") + 1, attempts=F("attempts") + 1, leased_until=Now() + LEASE)
        # Of a load that is stopped after its worker died, the results are the record of what went in.
        if not (upload.stopping and upload.attempts):
            upload.results.all().delete()
    mine = Upload.objects.filter(id=upload.id, turn=upload.turn + 1)
    try:
        with TemporaryFile() as file:
            ending = _abandoned(upload) if upload.stopping else _run(upload, mine, file)
    except _TakenOver:
        return 1
    except files.FileError as error:
        ending = {"stage": Stage.FAILED, "summary": storable(str(error)), "lacks": error.option}
    with transaction.atomic():
        if mine.update(leased_until=None, **ending) and ending["stage"] in (Stage.LOADED, Stage.STOPPED):
            upload.parts.all().delete()
    return 1


def _abandoned(upload: Upload) -> dict[str, str]:
    interrupted = "It was interrupted. The rows below went in, and the batch after them may have too."
    return {"stage": Stage.STOPPED, "summary": interrupted if upload.attempts else _NOTHING}


def _run(upload: Upload, mine: QuerySet[Upload], file: IO[bytes]) -> dict[str, str]:
    """Gives the upload's last changes."""

    def report(**progress: int) -> None:
        if not mine.update(leased_until=Now() + LEASE, **progress):
            raise _TakenOver

    options, dry_run = files.Options(**upload.options, labels=LABELS), upload.stage == Stage.CHECKING
    # `again` turns off the very thing that makes a second go harmless.
    if upload.attempts >= (1 if options.again and not dry_run else _ATTEMPTS):
        raise files.FileError("It was interrupted, and some of its rows may have been loaded.")
    file.writelines(upload.read_parts())
    report()  # If it was discarded meanwhile, the copy is cut off and must not be loaded.
    results = files.load(
        upload.kind,
        file,
        upload.shop,
        name=upload.name,
        options=options,
        dry_run=dry_run,
        by=upload.by,
        user_id=upload.user_id,
        on_reading=lambda rows: report(rows_total=rows),
        stopped=lambda: mine.filter(stopping=True).exists(),
    )
    summary, last = files.Summary(orders_repeat=upload.kind != "orders"), None
    while batch := list(islice(results, 500)):
        last = batch[-1]
        with transaction.atomic():
            report(rows_done=last.rows_done, rows_total=last.rows_total)
            UploadResult.objects.bulk_create(_stored(upload, result) for result in batch)
        for result in batch:
            summary.add(result)
    stage, said = Stage.CHECKED if dry_run else Stage.LOADED, summary.line(files.KINDS[upload.kind].done)
    if not (last and last.rows_done == last.rows_total) and mine.filter(stopping=True).exists():
        stage = Stage.STOPPED
        said = f"It was stopped after {last.rows_done:,} of {last.rows_total:,} rows: {said}" if last else _NOTHING
    return {"stage": stage, "summary": said, "format": summary.format, "consequences": summary.consequences()}


def _stored(upload: Upload, result: files.Result) -> UploadResult:
    return UploadResult(
        upload=upload,
        row=result.row,
        key=result.key,
        verdict=result.verdict,
        problem=result.doubtful or result.verdict in (files.Fate.REFUSED, files.Fate.DIFFERS, files.Fate.UNMATCHED),
        message=storable(result.message),
        amount=money.show(result.amount, result.currency) if result.currency else "",
        due=money.show(result.due, result.currency) if result.due and result.currency else "",
        mails=", ".join(result.mails).replace("_", " ").capitalize(),
        order_id=result.order_id,
    )


def prune() -> int:
    old = Upload.objects.filter(created_at__lt=timezone.now() - KEPT).exclude(leased_until__gt=Now())
    return Upload.objects.filter(id__in=old.values("id")[:20]).only("id").delete()[0]
