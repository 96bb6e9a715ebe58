import io
import json

import pytest

from config.wsgi import application


@pytest.mark.django_db
def test_health_check_needs_no_key_and_no_known_host(client):
    assert client.get("/healthz", headers={"Host": "probe.invalid"}).status_code == 200


def test_other_pages_refuse_an_unknown_host(client):
    assert client.get("/admin/login/", headers={"Host": "probe.invalid"}).status_code == 400


def test_static_files_are_served_without_being_collected(client):
    response = client.get("/static/admin/css/base.css")
    assert response.status_code == 200
    assert b"body" in response.getvalue()


def test_a_chunked_body_over_the_limit_is_refused(settings):
    settings.DATA_UPLOAD_MAX_MEMORY_SIZE = 10
    statuses = []
    environ = {"HTTP_TRANSFER_ENCODING": "chunked", "wsgi.input": io.BytesIO(b"x" * 11)}
    [body] = application(environ, lambda status, headers: statuses.append(status))
    assert statuses == ["413 Content Too Large"]
    assert json.loads(body)["code"] == "TOO_LARGE"
