"""Runs an earlier commit's tests against this checkout's migrations: `make test-previous REF=...`.

That is what a rolling upgrade asks of the old code. A throwaway server gets the migrations in `template1`, from
which PostgreSQL copies every new database. So the earlier tests need to know nothing of this.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.harness import ROOT, database_url
from config.embedded.lease import lease
from config.embedded.server import Server


def run(*command, **options):
    if code := subprocess.run(command, **options).returncode:
        sys.exit(code)


def main(commit, *pytest_arguments):
    with tempfile.TemporaryDirectory(prefix="orderkeep-previous-") as name:
        folder = Path(name)
        folder.chmod(0o711)  # Under root, PostgreSQL runs as another account.
        archive, earlier, server = folder / "earlier.tar", folder / "earlier", Server(folder / "data")
        earlier.mkdir()
        run("git", "archive", "--output", archive, commit, cwd=ROOT)
        run("tar", "-xf", archive, "-C", earlier)
        with lease(server):
            env = os.environ | {"ORDERKEEP_DATA": str(server.data), "DATABASE_URL": server.url}
            template = env | {"DATABASE_URL": database_url(server.url, "template1"), "CELERY_BROKER_URL": ""}
            run(sys.executable, "manage.py", "migrate", "--verbosity=0", cwd=ROOT, env=template)
            print(f"Running the tests of {commit} on this checkout's migrations.", flush=True)
            run(sys.executable, "-m", "pytest", *pytest_arguments, cwd=earlier, env=env)


if __name__ == "__main__":
    main(*sys.argv[1:])
