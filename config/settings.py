"""Settings, all from the environment. docs/running.md lists the variables."""

import os
import sys
from pathlib import Path
from urllib.parse import urlsplit

from django.core.exceptions import ImproperlyConfigured
from environ import Env

from config import data, database
from config.embedded.server import Server

env = os.environ.get  # Read with `or`, so that an empty variable counts as unset.
PACKAGE_DIR = Path(__file__).resolve().parent

DATA_DIR = Path(env("ORDERKEEP_DATA") or data.default_folder()).expanduser().resolve()
DEMO = env("ORDERKEEP_DEMO") == "1"
DEBUG = False
SECRET_KEY = env("SECRET_KEY") or data.secret_key(DATA_DIR)
SECRET_KEY_FALLBACKS = (env("SECRET_KEY_FALLBACKS") or "").split()

# Applications

EXTRA_APPS = (env("ORDERKEEP_EXTRA_APPS") or "").replace(",", " ").split()
if EXTRA_APPS:
    sys.path.append(str(Path.cwd()))  # A console script leaves it out. Last, so that it shadows nothing.

INSTALLED_APPS = [
    "orders.admin.apps.BackOfficeConfig",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.staticfiles",
    "django.contrib.postgres",
    "rest_framework",
    "drf_spectacular",
    "drf_spectacular_sidecar",
    "simple_history",
    "actors",
    "orders",
    "config",
    *EXTRA_APPS,
]

TIME_ZONE = "UTC"

# Database

EMBEDDED_DATABASE = not env("DATABASE_URL")
DATABASE_URL = env("DATABASE_URL") or Server(DATA_DIR).url
DATABASES = {
    "default": database.from_url(
        DATABASE_URL, engine="config.embedded" if EMBEDDED_DATABASE else "django.db.backends.postgresql"
    )
}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
ACTORS_LISTEN_URL = env("DATABASE_DIRECT_URL") or None

# Celery

BROKER_IN_DATABASE = not env("CELERY_BROKER_URL")
CELERY_BROKER_URL = env("CELERY_BROKER_URL") or "pgmq://database"
if BROKER_IN_DATABASE:
    CELERY_BROKER_TRANSPORT = "config.broker:Transport"
    CELERY_BROKER_TRANSPORT_OPTIONS = {
        "poll_interval_ms": 100,
        "wait_time_seconds": 1,  # A stopping worker waits for the poll under way.
        "polling_interval": 0.01,
    }
    CELERY_WORKER_ENABLE_REMOTE_CONTROL = False  # It would leave a table behind for every worker ever killed.
CELERY_BROKER_CONNECTION_MAX_RETRIES = None
CELERY_TASK_IGNORE_RESULT = True
CELERY_WORKER_POOL = "threads"
CELERY_WORKER_CONCURRENCY = int(env("ORDERKEEP_WORKER_THREADS") or 8)
CELERY_WORKER_PREFETCH_MULTIPLIER = 0  # With a limit, the threads pool stalls between polls.
CELERY_DB_REUSE_MAX = 1000  # Otherwise every task opens a connection.
CELERY_BEAT_SCHEDULER = "celery.beat:Scheduler"  # In memory: the rows know what is due, so beat needs no file.

# Web

PUBLIC_URL = (env("ORDERKEEP_PUBLIC_URL") or "http://127.0.0.1:8000").rstrip("/")
_public = urlsplit(PUBLIC_URL)
if _public.scheme not in ("http", "https") or not _public.hostname:
    raise ImproperlyConfigured("ORDERKEEP_PUBLIC_URL must look like https://orders.example.com")
ALLOWED_HOSTS = [
    "localhost",
    "127.0.0.1",
    "[::1]",
    _public.netloc.removesuffix(f":{_public.port}"),
    *(env("ORDERKEEP_ALLOWED_HOSTS") or "").replace(",", " ").split(),
]
CSRF_TRUSTED_ORIGINS = [f"{_public.scheme}://{_public.netloc}"]
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = _public.scheme == "https"
SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https") if _public.scheme == "https" else None

ROOT_URLCONF = "config.urls"
WSGI_APPLICATION = "config.wsgi.application"
MIDDLEWARE = [
    "config.health.health_check",
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
]

_packaged = PACKAGE_DIR / "templates"  # Where the wheel puts the checkout's templates/.
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [_packaged if _packaged.exists() else PACKAGE_DIR.parent / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ]
        },
    }
]

DATA_UPLOAD_MAX_NUMBER_FIELDS = 11_000  # A form has a field for each line of an order.

STATIC_URL = "/static/"
WHITENOISE_USE_FINDERS = True  # Serves from the installed packages, so there is nothing to collect.

AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("UserAttributeSimilarity", "MinimumLength", "CommonPassword", "NumericPassword")
]

# API

DATA_UPLOAD_MAX_MEMORY_SIZE = 10 * 1024 * 1024
REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": ["orders.api.access.BearerKey"],
    "DEFAULT_PERMISSION_CLASSES": ["orders.api.access.KeyAllows"],
    "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
    "UNAUTHENTICATED_USER": None,
}
SPECTACULAR_SETTINGS = {
    "TITLE": "Orderkeep",
    "VERSION": "1",
    "DESCRIPTION": "Amounts are integers in the currency's minor unit. A key belongs to one shop.",
    "OAS_VERSION": "3.1.0",
    "SCHEMA_PATH_PREFIX": "/api/v1",
    "SERVE_INCLUDE_SCHEMA": False,
    "POSTPROCESSING_HOOKS": ["orders.api.openapi.add_components"],
    "SWAGGER_UI_DIST": "SIDECAR",
    "SWAGGER_UI_FAVICON_HREF": "SIDECAR",
}
WEBHOOKS_ALLOW_PRIVATE = env("ORDERKEEP_WEBHOOKS_ALLOW_PRIVATE") == "1"

# E-mail

EMAIL_TIMEOUT = 20
if _email_url := env("EMAIL_URL"):
    vars().update(Env.email_url_config(_email_url))
else:
    EMAIL_BACKEND = "orders.mail.FolderBackend"

# Logging

LOG_LEVEL = (env("ORDERKEEP_LOG_LEVEL") or "WARNING").upper()
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"format": "%(asctime)s %(levelname)s %(name)s: %(message)s"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "root": {"handlers": ["stderr"], "level": LOG_LEVEL},
    "loggers": {
        "django": {"level": LOG_LEVEL},
        "django.request": {"level": "ERROR"},  # A refused command is an answer, not a warning.
    },
}
