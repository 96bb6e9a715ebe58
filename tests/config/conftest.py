import shutil
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from tests.config.installation import Installation
from tests.config.site import Site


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


@pytest.fixture
def orderkeep():
    with installed() as installation:
        yield installation


@pytest.fixture(scope="module")
def site(request):
    """One for a module, with the variables in its `ENVIRONMENT`."""
    with installed(Site) as site:
        site.open(**getattr(request.module, "ENVIRONMENT", {}))
        yield site
