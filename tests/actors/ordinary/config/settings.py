"""An ordinary project, whose packages have the same names as two of Orderkeep's."""

import os
from importlib.util import find_spec

from psycopg.conninfo import conninfo_to_dict

DATABASES = {
    "default": {
        "ENGINE": "django.db.backends.postgresql",
        "NAME": os.environ["NAME"],
        "OPTIONS": {k: v for k, v in conninfo_to_dict(os.environ["DATABASE_URL"]).items() if k != "dbname"},
    }
}
INSTALLED_APPS = ["django.contrib.contenttypes", "django.contrib.auth", "orders"]
INSTALLED_APPS += ["actors"] if find_spec("actors") else []
DEFAULT_AUTO_FIELD = "django.db.models.AutoField"
