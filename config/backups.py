"""A backup is a folder: PostgreSQL's dump, and what is needed to read the secrets in it."""

import os
import shutil
import subprocess
from contextlib import AbstractContextManager, nullcontext, suppress
from pathlib import Path

import psycopg
from django.conf import settings
from django.core.management import CommandError
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from actors.storage.pipeline import is_pooled
from config import numbering
from config.embedded.lease import lease
from config.embedded.server import Server
from config.embedded.site import PROGRAMS, WHEEL, WHEEL_ROOT
from config.models import key_digest

DUMP, KEY, KEY_CHECK = "database.dump", "secret_key", "secret_key.check"
#: Written by `restore`: the order id from which the last restore of this backup went on.
RESTORED_AT = "restored_at_id"
_IS_OURS = "select to_regclass('orders_shop') is not null"
_HAS_TABLES = "select exists (select from pg_tables where schemaname not in ('pg_catalog', 'information_schema'))"


def back_up(folder: Path) -> None:
    """From one snapshot, while everything runs."""
    if folder.exists():
        raise CommandError(f"{folder} exists already. Name a new folder.")
    _require_database()
    draft = folder.with_name(f"{folder.name}.unfinished-{os.getpid()}")  # An interrupted one must not look whole.
    draft.mkdir(mode=0o700, parents=True)
    try:
        with _server(), _connect() as database:
            _run(database, "pg_dump", "--format=custom", f"--file={draft / DUMP}")
        (draft / KEY_CHECK).write_text(key_digest(settings.SECRET_KEY))
        if key_is_generated():
            shutil.copy(settings.DATA_DIR / KEY, draft / KEY)
        os.sync()
        draft.rename(folder)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def restore(folder: Path, *, without_key: bool) -> None:
    """All or nothing, and only into an empty database."""
    if not (folder / DUMP).is_file():
        raise CommandError(f"{folder} is not a backup: it has no {DUMP}.")
    takes_key = key_is_generated() and (folder / KEY).exists()
    known = map(key_digest, [settings.SECRET_KEY, *settings.SECRET_KEY_FALLBACKS])
    if not (takes_key or without_key or (folder / KEY_CHECK).read_text() in known):
        raise CommandError(
            "The backup's secrets are encrypted with another SECRET_KEY. Set that key, or add it to "
            "SECRET_KEY_FALLBACKS. If it is lost, pass --without-key and enter the shops' secrets again."
        )
    with _server(), _connect() as database:
        if database.execute(_HAS_TABLES).fetchone() == (True,):
            raise CommandError("The database is not empty. Point ORDERKEEP_DATA or DATABASE_URL at a new one.")
        if takes_key:
            shutil.copy(folder / KEY, settings.DATA_DIR / KEY)
        _run(database, "pg_restore", "--single-transaction", "--no-owner", "--no-privileges", str(folder / DUMP))
        if database.execute(_IS_OURS).fetchone() == (True,):
            _skip_ahead(database, folder / RESTORED_AT)
        if without_key and database.execute("select to_regclass('config_knownkey') is not null").fetchone() == (True,):
            database.execute("delete from config_knownkey")
        database.execute("analyze")


def after_restore(above: int) -> int:
    """For a database that was restored by other means. Returns the id after which orders go on."""
    _require_database()
    with _server(), _connect() as database:
        if database.execute(_IS_OURS).fetchone() != (True,):
            raise CommandError("The database has none of Orderkeep's tables. Restore it first.")
        return numbering.skip_ahead(database, above)


def _skip_ahead(database: numbering.Database, note: Path) -> None:
    """The note only adds to what the clock guarantees, so a backup that cannot be written to restores as well."""
    above = 0
    with suppress(OSError, ValueError):
        above = int(note.read_text())
    try:
        last = numbering.skip_ahead(database, above)
    except (psycopg.Error, CommandError) as error:
        raise CommandError(f"The backup is loaded, but `orderkeep after_restore` must still be run. {error}") from error
    with suppress(OSError):
        note.write_text(f"{last}\n")


def key_is_generated() -> bool:
    return not os.environ.get("SECRET_KEY")


def _require_database() -> None:
    if settings.EMBEDDED_DATABASE and not (settings.DATA_DIR / "postgres.lock").exists():
        raise CommandError(f"There is no database in {settings.DATA_DIR}. Set ORDERKEEP_DATA or DATABASE_URL.")


def _server() -> AbstractContextManager[None]:
    # Not through Django's connection, which would migrate a new data folder.
    return lease(Server(settings.DATA_DIR)) if settings.EMBEDDED_DATABASE else nullcontext()


def _url() -> str:
    return str(settings.ACTORS_LISTEN_URL or settings.DATABASE_URL)


def _connect() -> numbering.Database:
    try:
        database = psycopg.connect(_url(), autocommit=True)
    except psycopg.OperationalError as error:
        raise CommandError(f"Cannot connect to the database: {error}") from error
    # pg_dump and pg_restore empty their session's search path, and a pooler would hand that session to others.
    if is_pooled(database):
        database.close()
        raise CommandError("This cannot go through a connection pooler. Name the server itself in DATABASE_DIRECT_URL.")
    return database


def _run(database: numbering.Database, name: str, *arguments: str) -> None:
    # A newer pg_restore sends settings that an older server refuses, so ours serve only their own version.
    major = database.info.server_version // 10_000
    program = WHEEL_ROOT / PROGRAMS / name if WHEEL.version.startswith(f"{major}.") else shutil.which(name)
    if program is None:
        raise CommandError(f"The server is PostgreSQL {major}. Put that version's {name} on PATH.")
    parts = {part: str(value) for part, value in conninfo_to_dict(_url()).items()}
    # Any user of this machine can read a command line.
    password = {"PGPASSWORD": parts.pop("password")} if "password" in parts else {}
    command = [program, f"--dbname={make_conninfo(**parts)}", *arguments]
    if subprocess.run(command, env=os.environ | password).returncode:
        raise CommandError(f"{name} failed, and nothing was kept.")
