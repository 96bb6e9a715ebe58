"""Django's `makemigrations`, writing a machine's changes so that they can be applied beside live traffic."""

from pathlib import Path
from typing import Any

from django.core.management.commands import makemigrations
from django.db.migrations.writer import MigrationWriter

from actors.adoption.autodetector import AdoptionAutodetector

_CLASS = "class Migration(migrations.Migration):\n"


class Command(makemigrations.Command):
    def handle(self, *args: Any, **options: Any) -> Any:
        # Not on the class, where Django would want `migrate` replaced as well.
        self.autodetector = AdoptionAutodetector  # type: ignore[misc]
        return super().handle(*args, **options)

    def write_migration_files(self, changes: Any, *args: Any, **options: Any) -> None:
        super().write_migration_files(changes, *args, **options)
        # Django's writer leaves `atomic` out.
        for migration in (migration for written in changes.values() for migration in written):
            if not (migration.atomic or self.dry_run):
                path = Path(MigrationWriter(migration).path)
                path.write_text(path.read_text("utf-8").replace(_CLASS, f"{_CLASS}    atomic = False\n"), "utf-8")
