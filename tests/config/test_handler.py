"""The real server runs Django's own handler, with a project's own settings."""

from http.client import IncompleteRead

import pytest

from tests.config.installation import CHECKOUT

ENVIRONMENT = {
    "DJANGO_SETTINGS_MODULE": "tests.config.own_project",
    "PYTHONPATH": str(CHECKOUT),
    "ORDERKEEP_ALLOWED_HOSTS": "orders.internal",
    "ORDERKEEP_WEB_THREADS": "1",
}


def test_the_api_is_served_only_under_a_listed_host(site):
    refusal = site.place({"Host": "other.invalid"}, reference="unlisted")
    assert (refusal.status, refusal.json["code"]) == (400, "INVALID")
    assert "ORDERKEEP_ALLOWED_HOSTS" in refusal.json["detail"]
    assert site.place({"Host": "orders.internal"}, reference="unlisted").status == 201


@pytest.mark.parametrize("path", ["orders/", "nothing/", "/admin/login/"])
def test_an_added_middleware_runs(site, path):
    assert site.call(path).getheader("X-Added") == "yes"


@pytest.mark.parametrize("kind", ["application/x-www-form-urlencoded", "multipart/form-data", "text/plain", ""])
def test_a_body_is_json_whatever_the_headers_say(site, kind):
    headers = {"Content-Type": kind, "Accept": "text/html"}
    order = site.place(headers).json
    assert site.call(f"orders/{order['id']}/accept/", b"", headers).json["status"] == "ACCEPTED"


def test_a_download_keeps_its_turn_to_the_end_and_one_that_fails_does_not_look_whole(site):
    assert site.call("/download/").text == "Acme\n" * 3
    with pytest.raises(IncompleteRead):
        site.call("/download/?fail=1")
    assert site.call("/download/", method="HEAD").status == 200
    assert site.call("orders/").status == 200
