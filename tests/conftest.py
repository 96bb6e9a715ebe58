import pytest
from django.core.management import call_command
from django.db import connections

from tests.database import empty_database
from tests.emptying import remember_first_rows

#: These fixtures start processes or build databases.
SLOW_FIXTURES = {"orderkeep", "site", "processes", "python", "release", "install"}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if SLOW_FIXTURES.intersection(item.fixturenames):
            item.add_marker("slow")


@pytest.fixture(scope="session")
def django_db_setup(pytestconfig, django_test_environment, django_db_blocker):
    from actors.rollout.presence import presence

    with empty_database(pytestconfig):
        with django_db_blocker.unblock():
            call_command("migrate", run_syncdb=True, verbosity=0)
            remember_first_rows()
        yield
        presence.withdraw()
        connections.close_all()


@pytest.fixture
def clock(db):
    from actors import testing

    with testing.clock() as moved:
        yield moved
