"""Settings, all from the environment. docs/running.md lists the variables."""

import os
import sys
from datetime import timedelta
from ipaddress import ip_network
from pathlib import Path
from urllib.parse import urlsplit

from django.core.exceptions import ImproperlyConfigured

from config.embedded.server import Server
from config.runtime import data, database
from config.runtime.environment import Environment

env = Environment()
PACKAGE_DIR = Path(__file__).resolve().parent

DATA_DIR = Path(env.str("ORDERKEEP_DATA", data.default_folder())).expanduser().resolve()
DEMO = env.bool("ORDERKEEP_DEMO", False)
DEBUG = False
SECRET_KEY = env.secret("SECRET_KEY") or data.secret_key(DATA_DIR)
SECRET_KEY_FALLBACKS = env.secret("SECRET_KEY_FALLBACKS").split()

# Applications

EXTRA_APPS = env.words("ORDERKEEP_EXTRA_APPS")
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
    "axes",
    "actors",
    "orders",
    "config",
    *EXTRA_APPS,
]

TIME_ZONE = "UTC"
FORMAT_MODULE_PATH = "orders.admin.formats"

# Database

EMBEDDED_DATABASE = not env.secret("DATABASE_URL")
DATABASE_URL = env.secret("DATABASE_URL") or Server(DATA_DIR).url
DATABASES = {
    "default": database.from_url(
        DATABASE_URL, engine="config.embedded" if EMBEDDED_DATABASE else "django.db.backends.postgresql"
    )
}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
ACTORS_LISTEN_URL = env.str("DATABASE_DIRECT_URL", None)
# Providers retry for three days, and so do our own jobs. A key must outlive that.
ACTORS_KEEP_KEYS = timedelta(days=env.number("ORDERKEEP_KEEP_KEYS_DAYS", 30, least=7))

# Celery

BROKER_IN_DATABASE = not env.str("CELERY_BROKER_URL", None)
CELERY_BROKER_URL = env.str("CELERY_BROKER_URL", "pgmq://database")
if BROKER_IN_DATABASE:
    CELERY_BROKER_TRANSPORT = "config.broker:Transport"
    CELERY_BROKER_TRANSPORT_OPTIONS = {
        "poll_interval_ms": 25,
        "wait_time_seconds": 1,  # A stopping worker waits for the poll under way.
        "polling_interval": 0.01,
    }
# Its queue is named after the host, so RabbitMQ would refuse a second worker there, and pgmq would keep every one.
CELERY_WORKER_ENABLE_REMOTE_CONTROL = False
CELERY_BROKER_CONNECTION_MAX_RETRIES = None
CELERY_TASK_IGNORE_RESULT = True
CELERY_WORKER_POOL = "threads"
CELERY_WORKER_CONCURRENCY = env.number("ORDERKEEP_WORKER_THREADS", 128)  # Most only ever wait for a call.
CELERY_WORKER_PREFETCH_MULTIPLIER = 0  # With a limit, the threads pool stalls between polls.
CELERY_TASK_ROUTES = ["config.celery.route"]
WORKER_ROUTES = env.routes("ORDERKEEP_ROUTES")
WORKER_QUEUES = env.words("ORDERKEEP_WORKER_QUEUES")
CELERY_BEAT_SCHEDULER = "celery.beat:Scheduler"  # In memory: the rows know what is due, so beat needs no file.
CELERY_BEAT_SCHEDULE = {
    task: {"task": task, "schedule": seconds, "options": {"expires": seconds}}
    for task, seconds in {
        "orders.poll_providers": 10,
        "orders.reconcile_providers": 60,
        "orders.poll_channels": 10,
    }.items()
}

# Web

PUBLIC_URL = env.str("ORDERKEEP_PUBLIC_URL", "http://127.0.0.1:8000").rstrip("/")
_public = urlsplit(PUBLIC_URL)
if _public.scheme not in ("http", "https") or not _public.hostname:
    raise ImproperlyConfigured("ORDERKEEP_PUBLIC_URL must look like https://orders.example.com")
ALLOWED_HOSTS = [
    "localhost",
    "127.0.0.1",
    "[::1]",
    _public.netloc.removesuffix(f":{_public.port}"),
    *env.words("ORDERKEEP_ALLOWED_HOSTS"),
]
CSRF_TRUSTED_ORIGINS = [f"{_public.scheme}://{_public.netloc}"]
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = SECURE_SSL_REDIRECT = _public.scheme == "https"
SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https") if SECURE_SSL_REDIRECT else None
SECURE_HSTS_SECONDS = env.number("ORDERKEEP_HSTS_SECONDS", 365 * 86_400, least=0) if SECURE_SSL_REDIRECT else 0
SECURE_REDIRECT_EXEMPT = ["^api/"]  # A private network may call it without TLS.
# These ask for HSTS on subdomains and in browsers' preload lists, which binds other hosts and is hard to undo.
SILENCED_SYSTEM_CHECKS = ["security.W005", "security.W021"]
try:
    TRUSTED_PROXIES = [ip_network(network) for network in env.words("ORDERKEEP_TRUSTED_PROXIES", "127.0.0.0/8 ::1")]
except ValueError as error:
    raise ImproperlyConfigured(f"ORDERKEEP_TRUSTED_PROXIES must list addresses or networks: {error}") from None

_cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
WEB_WORKERS = env.number("ORDERKEEP_WEB_WORKERS", min(_cores, 8))
# Requests that run at once share commits, but each has a database connection. So there are about 32 in all.
WEB_THREADS = env.number("ORDERKEEP_WEB_THREADS", min(max(32 // WEB_WORKERS, 4), 16))
LONGEST_QUEUE_WAIT = env.number("ORDERKEEP_QUEUE_SECONDS", 10)

ROOT_URLCONF = "config.urls"
WSGI_APPLICATION = "config.wsgi.application"
MIDDLEWARE = [
    "config.http.middleware.trace",
    "config.http.middleware.entrance",
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "axes.middleware.AxesMiddleware",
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

DATA_UPLOAD_MAX_NUMBER_FIELDS = 31_000  # A form has up to three fields for each line of an order.
LARGEST_UPLOAD = 256 * 1024 * 1024

MESSAGE_STORAGE = "django.contrib.messages.storage.session.SessionStorage"  # The default costs every API call a signer.

STATIC_URL = "/static/"
WHITENOISE_USE_FINDERS = True  # Serves from the installed packages, so there is nothing to collect.

# Logins

AUTHENTICATION_BACKENDS = ["config.http.logins.Guard", "django.contrib.auth.backends.ModelBackend"]
LOGIN_REDIRECT_URL = "admin:index"
PASSWORD_RESET_TIMEOUT = 3600
CSRF_FAILURE_VIEW = "config.http.error_pages.stale_form"
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]  # Either alone would let a stranger lock out the staff.
AXES_FAILURE_LIMIT = 10
AXES_COOLOFF_TIME = timedelta(minutes=15)
AXES_RESET_ON_SUCCESS = AXES_DISABLE_ACCESS_LOG = True
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = False
AXES_ENABLE_ADMIN = AXES_VERBOSE = False  # Its pages would show every shop's staff.
AXES_CLIENT_IP_CALLABLE = "orders.api.throttles.client_address"
AXES_LOCKOUT_CALLABLE = "config.http.logins.locked_out"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("UserAttributeSimilarity", "MinimumLength", "CommonPassword", "NumericPassword")
]

# API

DATA_UPLOAD_MAX_MEMORY_SIZE = 10 * 1024 * 1024
RATE_LIMIT = env.number("ORDERKEEP_RATE_LIMIT", 10_000)
FAILED_KEY_RATE_LIMIT = env.number("ORDERKEEP_FAILED_KEY_RATE_LIMIT", 100)
REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": ["orders.api.access.BearerKey"],
    "DEFAULT_PERMISSION_CLASSES": ["orders.api.access.KeyAllows"],
    "DEFAULT_THROTTLE_CLASSES": ["orders.api.throttles.KeyRate"],
    "DEFAULT_PARSER_CLASSES": ["orders.api.formats.JsonParser"],
    "DEFAULT_RENDERER_CLASSES": ["orders.api.formats.JsonRenderer"],
    "DEFAULT_CONTENT_NEGOTIATION_CLASS": "orders.api.formats.AlwaysJson",
    "DEFAULT_PAGINATION_CLASS": "orders.api.pagination.NewestFirst",
    "DEFAULT_METADATA_CLASS": None,
    "EXCEPTION_HANDLER": "orders.api.exceptions.handle",
    "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
    "UNAUTHENTICATED_USER": None,
}
SPECTACULAR_SETTINGS = {
    "TITLE": "Orderkeep",
    "VERSION": "1",
    "DESCRIPTION": "Amounts are integers in the currency's minor unit. A key belongs to one shop.",
    "OAS_VERSION": "3.1.0",
    "SCHEMA_PATH_PREFIX": "/api/v1",
    "PATH_CONVERTER_OVERRIDES": {"id": {"oneOf": [{"type": "integer", "minimum": 0}, {"const": "by-reference"}]}},
    "SERVE_INCLUDE_SCHEMA": False,
    "POSTPROCESSING_HOOKS": ["orders.api.openapi.add_components"],
    "SWAGGER_UI_DIST": "SIDECAR",
    "SWAGGER_UI_FAVICON_HREF": "SIDECAR",
}
WEBHOOKS_ALLOW_PRIVATE = env.bool("ORDERKEEP_WEBHOOKS_ALLOW_PRIVATE", False)

# E-mail

EMAIL_TIMEOUT = 20
if env.secret("EMAIL_URL"):
    vars().update(env.email_url("EMAIL_URL"))
else:
    EMAIL_BACKEND = "orders.services.mail.FolderBackend"

# Logging

LOG_LEVEL = env.str("ORDERKEEP_LOG_LEVEL", "WARNING").upper()
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"json": {"()": "config.runtime.logs.JsonLines", "exception_texts": LOG_LEVEL == "DEBUG"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "json"}},
    # Below warnings, libraries log the addresses and bodies of their calls.
    "root": {"handlers": ["stderr"], "level": "WARNING" if LOG_LEVEL in ("DEBUG", "INFO") else LOG_LEVEL},
    "loggers": {
        **{name: {"level": LOG_LEVEL} for name in ("actors", "config", "orders", *EXTRA_APPS)},
        "django": {"level": "NOTSET"},
        "django.request": {"level": "ERROR"},  # A refused command is an answer, not a warning.
        "django.security.csrf": {"level": "ERROR"},  # It quotes the referring address, with its query.
    },
}
METRICS_TOKEN = env.secret("ORDERKEEP_METRICS_TOKEN")
