import pytest
from django.core.exceptions import ImproperlyConfigured

from config.runtime.environment import Environment


def routes(monkeypatch, text):
    monkeypatch.setenv("ORDERKEEP_ROUTES", text)
    return Environment().routes("ORDERKEEP_ROUTES")


def test_routes_keep_their_order(monkeypatch):
    assert routes(monkeypatch, "*/webhook=hooks, acme/*=acme") == [("*/webhook", "hooks"), ("acme/*", "acme")]


@pytest.mark.parametrize("rule", ["acme=own", "acme/*", "acme/*=", "/mail=own", "acme/mail = own"])
def test_a_route_that_could_never_apply_is_refused(monkeypatch, rule):
    with pytest.raises(ImproperlyConfigured, match=r"ORDERKEEP_ROUTES .* SHOP/JOB=QUEUE"):
        routes(monkeypatch, rule)
