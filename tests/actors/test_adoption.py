"""The engine, installed alone into an ordinary project that is already running."""

import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path
from uuid import uuid4

import pytest
from django.db import connection

from tests.actors.cast import sql
from tests.config.installation import CHECKOUT

FINISH = """
from django.db import migrations

from actors.adoption import FinishAdoption


class Migration(migrations.Migration):
    atomic = False
    dependencies = [("orders", "0003_adopt_invoice_adopt_parcel")]
    operations = [FinishAdoption("invoice"), FinishAdoption("parcel")]
"""
WITHOUT_MIGRATIONS = """
import pytest
from django.contrib.auth.models import Group

from actors.testing import drain, make
from orders.models import Invoice, Pay


@pytest.mark.django_db
def test_paying():
    make(Invoice, team=Group.objects.create()).self_ref.tell(Pay())
    drain()
    assert Invoice.objects.get().status == "paid"
"""


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def install_from_git(folder):
    """From a commit of the files as they stand, and without the dependencies, which the tests have already."""
    repository, site = folder / "repository", folder / "site"
    shutil.copytree(CHECKOUT / "actors", repository / "actors", ignore=shutil.ignore_patterns("__pycache__"))
    git = "git", "-C", repository, "-c", "user.name=test", "-c", "user.email=test@example.com"
    for arguments in ["init"], ["add", "."], ["commit", "--no-gpg-sign", "--no-verify", "-m", "engine"]:
        run(*git, *arguments)
    quick = "--no-deps", "--no-build-isolation", "--no-index", "--no-compile", "--no-cache-dir"
    run(
        sys.executable,
        "-m",
        "pip",
        "install",
        *quick,
        "--target",
        site,
        f"git+{repository.as_uri()}#subdirectory=actors",
    )
    return site


@pytest.fixture
def database(commits):
    name = f"{connection.settings_dict['NAME']}_{uuid4().hex[:6]}"
    sql(f"create database {name}")
    yield name
    sql(f"drop database {name} with (force)")


@pytest.mark.slow
def test_a_project_installs_the_engine_and_converts_tables_while_its_old_code_writes(database, tmp_path):
    site = install_from_git(tmp_path)
    assert sorted(path.name.partition("-")[0] for path in site.iterdir()) == ["actors", "orderkeep_actors"]
    old, new = tmp_path / "old", tmp_path / "new"
    shutil.copytree(Path(__file__).parent / "ordinary", old)

    def django(*arguments, on):
        env = os.environ | {"NAME": database, "DJANGO_SETTINGS_MODULE": "config.settings"}
        env["PYTHONPATH"] = os.pathsep.join(map(str, [old] if on is old else [new, site]))
        return {"args": [sys.executable, "-m", *arguments], "cwd": tmp_path, "env": env}

    def script(name, on):
        return django("django", "shell", "-v0", "--no-imports", "-c", (old / name).read_text(), on=on)

    def finish(process):
        return run(*process.pop("args"), **process)

    finish(django("django", "makemigrations", "orders", on=old))
    shutil.copytree(old, new)
    shutil.copy(new / "converted.py", new / "orders/models.py")
    with subprocess.Popen(**script("old_code.py", old), stdout=subprocess.PIPE, text=True) as old_code:
        try:
            finish(django("django", "makemigrations", "--no-input", on=new))
            assert old_code.stdout.readline() == "writing\n"
            finish(django("django", "migrate", on=new))
            assert old_code.poll() is None
            charged = int(finish(script("new_code.py", new)))
            added = int(old_code.stdout.read())
        finally:
            old_code.kill()
    (new / "orders/migrations/0004_finish.py").write_text(FINISH)
    assert int(finish(script("afterwards.py", new))) == added + charged

    (new / "test_invoices.py").write_text(WITHOUT_MIGRATIONS)
    plugins = "--disable-plugin-autoload", "-p", "pytest_django.plugin"
    assert "1 passed" in finish(django("pytest", *plugins, "--nomigrations", new / "test_invoices.py", on=new))


def test_the_engine_asks_for_the_versions_that_the_product_is_tested_with():
    product, engine = (
        tomllib.loads((folder / "pyproject.toml").read_text())["project"] for folder in (CHECKOUT, CHECKOUT / "actors")
    )
    tested = {requirement.replace(",pool", "") for requirement in product["dependencies"]}
    assert set(engine["dependencies"]).union(*engine["optional-dependencies"].values()) <= tested
    assert (engine["version"], engine["requires-python"]) == (product["version"], product["requires-python"])
