"""The probes and the metrics."""

from functools import cache

from django.conf import settings
from django.db import Error, connection, transaction
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.utils.crypto import constant_time_compare
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from psycopg import errors

from actors.metrics import EngineCollector
from config.http.error_pages import Refusal
from config.models import key_fits


def live(request: HttpRequest) -> HttpResponse:
    return JsonResponse({"status": "ok"})


def healthy(request: HttpRequest) -> HttpResponse:
    try:
        with transaction.atomic(), connection.cursor() as cursor:
            # A server whose disk is full still answers reads. With so little memory, it has to write a scratch file.
            cursor.execute("SET LOCAL work_mem = '64kB'")
            cursor.execute("SELECT count(*) FROM generate_series(1, 5000)")
    except Error as error:
        is_full = isinstance(error.__cause__, errors.DiskFull | errors.ConfigurationLimitExceeded)
        return _failing("the database's disk is full" if is_full else "database unavailable")
    return live(request)


def ready(request: HttpRequest) -> HttpResponse:
    try:
        # Migrations that only a newer release knows are no obstacle, or a rolling upgrade would take every host out.
        if not _migrations() <= MigrationRecorder(connection).applied_migrations().keys():
            return _failing("migrations not applied")
        return live(request) if key_fits() else _failing("wrong secret key")
    except Error:
        return _failing("database unavailable")


def metrics(request: HttpRequest) -> HttpResponse:
    if not settings.METRICS_TOKEN:
        return Refusal(404, "Metrics are off until ORDERKEEP_METRICS_TOKEN is set.").response(request.path)
    if not constant_time_compare(request.headers.get("Authorization", ""), f"Bearer {settings.METRICS_TOKEN}"):
        return Refusal(401, "Send the metrics token as `Authorization: Bearer TOKEN`.").response(request.path)
    return HttpResponse(generate_latest(EngineCollector("orderkeep")), content_type=CONTENT_TYPE_LATEST)


@cache
def _migrations() -> set[tuple[str, str]]:
    return set(MigrationLoader(None).graph.nodes)


def _failing(status: str) -> HttpResponse:
    return JsonResponse({"status": status}, status=503)


VIEWS = {"/livez": live, "/healthz": healthy, "/readyz": ready, "/metrics": metrics}
