"""A bare Django project. Its migrations are written by the tests, into a folder of their own."""

import os

from config.runtime.database import from_url

INSTALLED_APPS = ["actors", "tests.rollout.desk"]
DATABASES = {"default": from_url(os.environ["DATABASE_URL"], "django.db.backends.postgresql")}
MIGRATION_MODULES = {"desk": "desk_migrations"}
