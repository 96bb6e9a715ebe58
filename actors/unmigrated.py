"""For test runs that switch migrations off, as `pytest --nomigrations` does."""

import pkgutil
from importlib import import_module
from typing import Any

from django.db import connections, router
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.state import ProjectState

from actors import migrations
from actors.models import Letter


def install_engine(using: str, **kwargs: Any) -> None:
    """Apply the engine's migrations anyway, since its functions and sequence follow from no model."""
    db = connections[using]
    if MigrationLoader.migrations_module("actors")[0] or not router.allow_migrate_model(using, Letter):
        return
    if db.vendor != "postgresql" or Letter._meta.db_table in db.introspection.table_names():
        return
    state = ProjectState()
    for name in sorted(module.name for module in pkgutil.iter_modules(migrations.__path__)):
        migration = import_module(f"{migrations.__name__}.{name}").Migration(name, "actors")
        with db.schema_editor(atomic=migration.atomic) as editor:
            state = migration.apply(state, editor)
