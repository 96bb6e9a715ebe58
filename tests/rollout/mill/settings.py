"""The desk's bare project, with the mill in its place."""

from tests.rollout.desk.settings import DATABASES, MIGRATION_MODULES  # noqa: F401

INSTALLED_APPS = ["actors", "tests.rollout.mill"]
MIGRATION_MODULES["mill"] = MIGRATION_MODULES["desk"]
