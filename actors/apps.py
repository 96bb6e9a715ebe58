from django.apps import AppConfig
from django.core import checks
from django.db.models.signals import post_migrate, pre_migrate
from django.utils.module_loading import autodiscover_modules


class ActorsConfig(AppConfig):
    name = "actors"

    def ready(self) -> None:
        from actors.adoption.checks import check_unfinished
        from actors.after_migrate import create_permissions, publish_interests, publish_types
        from actors.checks import check_actors
        from actors.placing import accept_fixtures
        from actors.projector import skip_the_past
        from actors.removal.deleting import follow_deletions
        from actors.rollout.presence import presence
        from actors.rollout.progress import after_migrate
        from actors.unmigrated import install_engine

        checks.register(check_actors, checks.Tags.models)
        checks.register(check_unfinished, checks.Tags.database)
        pre_migrate.connect(install_engine, sender=self)
        post_migrate.connect(publish_types, sender=self)
        post_migrate.connect(publish_interests, sender=self)
        post_migrate.connect(create_permissions)
        post_migrate.connect(skip_the_past, sender=self)
        post_migrate.connect(after_migrate, sender=self)
        accept_fixtures()
        follow_deletions()
        autodiscover_modules("projections")
        presence.start()
