import os
import sys
from contextlib import suppress
from typing import Any

from django.conf import settings
from django.contrib.auth.models import User
from django.core.management import BaseCommand, CommandError, CommandParser, call_command
from django.db import IntegrityError, OperationalError, connection

from actors.rollout.progress import left_to_enable
from config.http.logins import first_password
from config.models import key_fits, remember_key
from config.runtime import data, roles
from config.runtime.address import Binding
from config.runtime.locks import open_lock, try_lock
from config.runtime.supervisor import Child, KeepsDying, supervise


class Command(BaseCommand):
    help = "Runs the database, migrations, the web server, a worker and beat, and stops them together."
    requires_system_checks = []  # They run once the environment is final.

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--host", default="127.0.0.1", help="The interface to listen on (default: %(default)s).")
        parser.add_argument("--port", type=int, default=8000, help="The port to listen on (default: %(default)s).")
        parser.add_argument("--demo", action="store_true", help="Add a demo shop with orders in every state.")
        parser.add_argument("--only", choices=roles.ROLES, help="Run one role, as production does.")

    def handle(self, *args: Any, host: str, port: int, demo: bool, only: str | None, **options: Any) -> None:
        address = Binding(host, port)
        restart_with(
            ORDERKEEP_DEMO="1" if demo else "",
            ORDERKEEP_PUBLIC_URL=os.environ.get("ORDERKEEP_PUBLIC_URL") or f"http://{address.local}",
        )
        serves_web = only in (None, "web")
        if not only:
            claim_data_folder()
        if serves_web:
            address.require_free()
        self.check()
        migrate()
        require_the_databases_key()
        for notice in left_to_enable():
            self.stdout.write(notice)
        if serves_web:
            self.create_first_user()
        if serves_web and demo:
            call_command("seed_demo")
        self.stdout.flush()
        connection.close()
        if only:
            roles.run(only, host, str(port))
        else:
            self.run_all(address)

    def create_first_user(self) -> None:
        if User.objects.filter(is_superuser=True).exists():
            return
        password = first_password(lasting=(on_terminal := self.stdout.isatty()))
        with suppress(IntegrityError):  # Another host was first, or the name is taken.
            User.objects.create_superuser("admin", password=password)
            self.stdout.write(f"Back office: {settings.PUBLIC_URL}/admin/\nUsername: admin\nPassword: {password}")
            limit = "It is shown only this once." if on_terminal else "This may be a log, so it works for one hour."
            self.stdout.write(f"{limit} `orderkeep changepassword admin` sets another.")

    def run_all(self, address: Binding) -> None:
        def announce() -> None:
            self.stdout.write(f"Orderkeep is ready at {settings.PUBLIC_URL}/admin/ (Ctrl-C stops it)")
            self.stdout.flush()

        children = [Child(role, roles.__name__, role, address.host, str(address.port)) for role in roles.ROLES]
        try:
            supervise(children, is_ready=address.is_healthy, on_ready=announce)
        except KeepsDying as error:
            raise CommandError(error) from error


def restart_with(**variables: str) -> None:
    """The settings were read before the options. Starting over lets this process and its children agree on them."""
    if any(os.environ.get(name, "") != value for name, value in variables.items()):
        os.execve(sys.executable, [sys.executable, *sys.orig_argv[1:]], os.environ | variables)


def claim_data_folder() -> None:
    data.create(settings.DATA_DIR)
    path = settings.DATA_DIR / "up.lock"
    if not try_lock(open_lock(path)):  # Held until this process ends.
        raise CommandError(
            f"Orderkeep is already running on {settings.DATA_DIR} ({path.read_text()}). "
            "Stop it, or set ORDERKEEP_DATA to another folder."
        )
    path.write_text(f"process {os.getpid()}, {settings.PUBLIC_URL}")


def require_the_databases_key() -> None:
    if not key_fits():
        raise CommandError(
            "The database's secrets and payment links were made with another secret key. Put that key back in "
            f"SECRET_KEY, SECRET_KEY_FALLBACKS or {settings.DATA_DIR / 'secret_key'}. Backups have a generated one. "
            "If it is lost for good, run `orderkeep accept_new_key`."
        )
    remember_key()


def migrate() -> None:
    try:
        call_command("migrate", verbosity=0, interactive=False)
    except OperationalError as error:
        if getattr(error.__cause__, "sqlstate", None):  # The server's own complaint, about a migration.
            raise
        raise CommandError(f"Cannot connect to the database: {error}") from error
