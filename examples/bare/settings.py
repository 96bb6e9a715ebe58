import environ

env = environ.Env()

INSTALLED_APPS = ["actors", "examples"]
DATABASES = {"default": env.db()}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
EMAIL_BACKEND = "django.core.mail.backends.console.EmailBackend"
CELERY_BROKER_URL = env("CELERY_BROKER_URL", default="memory://")
