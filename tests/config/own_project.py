"""The settings of a project that adds a middleware."""

from django.http import StreamingHttpResponse

from config.settings import *  # noqa: F403

MIDDLEWARE = [*MIDDLEWARE, f"{__name__}.added"]  # noqa: F405


def added(get_response):
    def middleware(request):
        response = StreamingHttpResponse(rows(request)) if request.path == "/download/" else get_response(request)
        response["X-Added"] = "yes"
        return response

    return middleware


def rows(request):
    from orders.models import Shop

    for _ in range(3):
        yield f"{Shop.objects.get().name}\n"
    if "fail" in request.GET:
        raise ValueError
