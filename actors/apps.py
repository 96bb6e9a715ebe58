from django.apps import AppConfig
from django.core import checks
from django.db.models.signals import post_migrate
from django.utils.module_loading import autodiscover_modules


class ActorsConfig(AppConfig):
    name = "actors"

    def ready(self) -> None:
        from actors.after_migrate import create_permissions, publish_types
        from actors.checks import check_actors
        from actors.projector import skip_the_past
        from actors.rollout.presence import presence
        from actors.rollout.progress import after_migrate

        checks.register(check_actors, checks.Tags.models)
        post_migrate.connect(publish_types, sender=self)
        post_migrate.connect(create_permissions)
        post_migrate.connect(skip_the_past, sender=self)
        post_migrate.connect(after_migrate, sender=self)
        autodiscover_modules("projections")
        presence.start()
