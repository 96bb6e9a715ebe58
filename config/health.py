"""/healthz. It is middleware because probes come by IP address, which the host check would refuse."""

from collections.abc import Callable

from django.db import Error, connection
from django.http import HttpRequest, HttpResponseBase, JsonResponse

View = Callable[[HttpRequest], HttpResponseBase]


def health_check(get_response: View) -> View:
    def middleware(request: HttpRequest) -> HttpResponseBase:
        if request.path_info != "/healthz":
            return get_response(request)
        # The first try may only find that this thread's connection has not survived a restart of the database.
        if _database_answers() or _database_answers():
            return JsonResponse({"status": "ok"})
        return JsonResponse({"status": "database unavailable"}, status=503)

    return middleware


def _database_answers() -> bool:
    try:
        with connection.cursor() as cursor:
            cursor.execute("SELECT 1")
    except Error:
        connection.close()
        return False
    return True
