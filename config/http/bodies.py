"""Takes in a request's whole body before Django sees it.

Django reads a chunked body as empty, and acts on whatever part of a cut-off one has come. To `ship` or `refund`,
an empty body means "everything".
"""

from tempfile import SpooledTemporaryFile
from wsgiref.types import WSGIEnvironment

import msgspec
from django.conf import settings

from config.http.error_pages import Refusal

#: A larger body waits on disk, so that memory does not grow with the number of clients.
_IN_MEMORY = 64 * 1024
_check_json_object = msgspec.json.Decoder(msgspec.defstruct("AnyObject", [])).decode


def receive(environ: WSGIEnvironment) -> None:
    if ";" in (content_type := environ.get("CONTENT_TYPE", "")):
        environ["CONTENT_TYPE"] = _without_charset(content_type)
    chunked, announced = "HTTP_TRANSFER_ENCODING" in environ, int(environ.get("CONTENT_LENGTH") or 0)
    if not (chunked or announced):
        return
    most = settings.DATA_UPLOAD_MAX_MEMORY_SIZE if chunked else _largest_body(environ["PATH_INFO"], content_type)
    if announced > settings.LARGEST_UPLOAD or (announced > most and "HTTP_EXPECT" in environ):
        raise _too_large(most)
    body, size = SpooledTemporaryFile(_IN_MEMORY), 0  # noqa: SIM115  It goes with the request.
    # What is past the limit is read and dropped, since most clients look for an answer only after they have sent all.
    while size <= settings.LARGEST_UPLOAD and (chunked or size < announced):
        if not (piece := environ["wsgi.input"].read(_IN_MEMORY)):
            break
        if (size := size + len(piece)) <= most:
            body.write(piece)
    if max(size, announced) > most:
        raise _too_large(most)
    if size < announced:
        raise Refusal(400, "The body is shorter than its Content-Length.")
    if chunked:
        body.seek(0)
        _require_whole(body.read())
    body.seek(0)
    environ |= {"wsgi.input": body, "CONTENT_LENGTH": str(size)}


def _require_whole(body: bytes) -> None:
    """Granian ends a broken stream of chunks as it ends a whole one. A JSON object shows by itself that it is whole."""
    try:
        _check_json_object(body)
    except (ValueError, RecursionError):
        raise Refusal(400, "A chunked body must be one whole JSON object. Any other needs a Content-Length.") from None


def _largest_body(path: str, content_type: str) -> int:
    uploads = path.startswith("/admin/") and path != "/admin/login/" and content_type.startswith("multipart/")
    return int(settings.LARGEST_UPLOAD if uploads else settings.DATA_UPLOAD_MAX_MEMORY_SIZE)


def _too_large(most: int) -> Refusal:
    return Refusal(413, f"The request is too large. Its body can have at most {most:,} bytes.")


def _without_charset(content_type: str) -> str:
    """Every body here is UTF-8. Django would take any codec's name, and fail on it outside its own error handling."""
    kind, *parameters = content_type.split(";")
    return ";".join([kind, *(one for one in parameters if one.strip().lower().startswith("boundary="))])
