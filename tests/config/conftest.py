import os
import shutil
import subprocess
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from config.runtime import data
from config.runtime.locks import locked
from tests.config.installation import Installation
from tests.config.site import Site
from tests.database import NO_FSYNC


@contextmanager
def installed(kind=Installation):
    """A new installation, in a path with spaces that is too long for a socket."""
    with tempfile.TemporaryDirectory(prefix="order keep " + "x" * 90) as name:
        folder = Path(name).resolve()
        folder.chmod(0o711)  # Under root, PostgreSQL runs as another account.
        with closing(kind(folder)) as installation:
            yield installation
        if (record := installation.data / "postgres.location").exists():
            shutil.rmtree(record.read_text().strip())


def give_database(installation):
    """A copy of one that has just been migrated, which takes a tenth of the time that making it does."""
    template = Path(os.environ["ORDERKEEP_TEST_SHARED"], "migrated")
    with locked(template.with_suffix(".lock")):
        if not template.exists():
            with installed() as first:
                first.python(f"from django.db import connection; connection.cursor().execute({NO_FSYNC!r})")
                subprocess.run(["cp", "-a", first.data / "postgres", template], check=True)
    data.create(installation.data)
    subprocess.run(["cp", "-a", template, installation.data / "postgres"], check=True)


@pytest.fixture
def migrated(orderkeep):
    """For a test that is not about the very first start."""
    give_database(orderkeep)


@pytest.fixture
def orderkeep():
    with installed() as installation:
        yield installation


@pytest.fixture(scope="module")
def site(request):
    """One for a module, with the variables in its `ENVIRONMENT`."""
    with installed(Site) as site:
        give_database(site)
        site.open(**getattr(request.module, "ENVIRONMENT", {}))
        yield site
