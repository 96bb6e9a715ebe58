"""The probes and the metrics. They are middleware because they come by IP address, which the host check refuses."""

from collections.abc import Callable
from functools import cache

from django.conf import settings
from django.db import Error, connection
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder
from django.http import HttpRequest, HttpResponse, HttpResponseBase, JsonResponse
from django.utils.crypto import constant_time_compare
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from actors.metrics import EngineCollector
from config.refusals import Refusal

View = Callable[[HttpRequest], HttpResponseBase]


def probes(get_response: View) -> View:
    def middleware(request: HttpRequest) -> HttpResponseBase:
        return _VIEWS.get(request.path_info, get_response)(request)

    return middleware


def live(request: HttpRequest) -> HttpResponse:
    return JsonResponse({"status": "ok"})


def healthy(request: HttpRequest) -> HttpResponse:
    try:
        with connection.cursor() as cursor:
            cursor.execute("SELECT 1")
    except Error:
        return _failing("database unavailable")
    return live(request)


def ready(request: HttpRequest) -> HttpResponse:
    try:
        applied = MigrationRecorder(connection).applied_migrations()
    except Error:
        return _failing("database unavailable")
    # Migrations that only a newer release knows are no obstacle, or a rolling upgrade would take every host out.
    return live(request) if _migrations() <= applied.keys() else _failing("migrations not applied")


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
    return JsonResponse({"status": status}, status=503, headers={"Retry-After": "2"})


_VIEWS: dict[str, View] = {"/livez": live, "/healthz": healthy, "/readyz": ready, "/metrics": metrics}
