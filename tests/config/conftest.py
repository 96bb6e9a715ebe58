import shutil
import tempfile
from contextlib import closing
from pathlib import Path

import pytest

from tests.config.installation import Installation


@pytest.fixture
def orderkeep():
    """A new installation, in a path with spaces that is too long for a socket."""
    with tempfile.TemporaryDirectory(prefix="order keep " + "x" * 90) as name:
        folder = Path(name).resolve()
        folder.chmod(0o711)  # Under root, PostgreSQL runs as another account.
        with closing(Installation(folder)) as installation:
            yield installation
        if (record := installation.data / "postgres.location").exists():
            shutil.rmtree(record.read_text().strip())
