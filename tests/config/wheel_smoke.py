"""Run by .ci/run. `make test` does not collect it, because it downloads the dependencies."""

import subprocess
import sys

import pytest

from tests.config.installation import CHECKOUT


@pytest.mark.timeout(900)
def test_the_wheel_runs_outside_the_checkout(orderkeep):
    def python(*args):
        subprocess.run([sys.executable, "-m", *args], check=True)

    venv = orderkeep.folder / "venv"
    python("build", "--no-isolation", "--outdir", orderkeep.folder, CHECKOUT)  # The wheel is built from the sdist.
    python("venv", "--without-pip", venv)
    install = ("pip", "--python", venv / "bin/python", "install", "--quiet", "--no-compile")
    python(*install, "--require-hashes", "--requirement", CHECKOUT / "requirements/base.txt")
    python(*install, "--no-index", *orderkeep.folder.glob("*.whl"))  # Fails if the pins lack a dependency.
    orderkeep.program = [venv / "bin/orderkeep"]

    orderkeep.up()

    status, page = orderkeep.request("/admin/login/")
    assert status == 200
    assert 'name="password"' in page
    assert orderkeep.request("/static/admin/css/base.css")[0] == 200
    listing = "from django.conf import settings; print(*settings.TEMPLATES[0]['DIRS'][0].rglob('*'), sep='\\n')"
    installed = {path.partition("/config/templates/")[2] for path in orderkeep.python(listing).splitlines()}
    templates = CHECKOUT / "templates"
    assert installed >= {str(path.relative_to(templates)) for path in templates.rglob("*") if path.is_file()}
