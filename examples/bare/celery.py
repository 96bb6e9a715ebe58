import os

from celery import Celery

import actors.celery

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "examples.bare.settings")
app = Celery("examples")
app.config_from_object("django.conf:settings", namespace="CELERY")
actors.celery.install(app)
