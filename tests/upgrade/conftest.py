import copy
import secrets
from contextlib import contextmanager

import pytest
from django.contrib.contenttypes.models import ContentType
from django.core.management import call_command
from django.db import connection

from orders.models import WebhookEndpoint
from orders.providers.standins import StripeStandIn
from orders.services.audit import audit
from tests.orders.test_webhooks import Receiver
from tests.upgrade import snapshot
from tests.upgrade.trade import STRIPE_KEY, STRIPE_SECRET, Trader


@contextmanager
def new_database(template="template0"):
    name = f"test_upgrade_{secrets.token_hex(6)}"
    with connection.cursor() as cursor:
        # PostgreSQL copies only a database that nobody uses, and a background thread may have connected to it.
        ours = "select pg_terminate_backend(pid) from pg_stat_activity where datname = %s and usename = user"
        cursor.execute(ours, [template])
        cursor.execute(f"create database {name} template {template}")
    try:
        yield name
    finally:
        with connection.cursor() as cursor:
            cursor.execute(f"drop database {name} with (force)")


@contextmanager
def connected_to(name):
    def switch(to):
        connection.close()
        connection.settings_dict["NAME"] = to
        ContentType.objects.clear_cache()

    usual = connection.settings_dict["NAME"]
    switch(name)
    try:
        yield
    finally:
        switch(usual)


@pytest.fixture(scope="package", params=snapshot.releases())
def release(request):
    """What an earlier release stored, said and exported."""
    return snapshot.read(request.param)


@pytest.fixture(scope="package")
def old_database(release, django_db_setup, django_db_blocker):
    with django_db_blocker.unblock(), new_database() as name:
        with connected_to(name):
            snapshot.load(release)
        yield name


@pytest.fixture(scope="package")
def upgraded_database(old_database):
    with new_database(old_database) as name:
        with connected_to(name):
            call_command("migrate", run_syncdb=True, verbosity=0)
        yield name


@pytest.fixture
def shops(release, upgraded_database, stripe, receiver, settings):
    """Each test has its own copy of the upgraded database, whose books must end clean."""
    settings.SECRET_KEY, settings.WEBHOOKS_ALLOW_PRIVATE = snapshot.SECRET_KEY, True
    with new_database(upgraded_database) as name, connected_to(name):
        WebhookEndpoint.objects.update(url=receiver.url)
        yield {slug: Trader(slug, key, stripe if slug == "acme" else None) for slug, key in release["keys"].items()}
        assert list(audit()) == []


@pytest.fixture
def acme(shops):
    return shops["acme"]


@pytest.fixture
def stripe(release):
    """It remembers what the earlier release did there."""
    with StripeStandIn(STRIPE_KEY, STRIPE_SECRET, "/webhooks/stripe/acme/") as stand_in:
        stand_in.objects.update(copy.deepcopy(release["stripe"]["objects"]))
        yield stand_in


@pytest.fixture
def receiver():
    with Receiver() as server:
        yield server
        server.shutdown()
