"""Which secret keys this database has been used with, so that a lost one is noticed before it does harm."""

from django.conf import settings
from django.db import models
from django.utils.crypto import salted_hmac


class KnownKey(models.Model):
    digest = models.TextField(primary_key=True)

    class Meta:
        default_permissions = ()


def key_digest(key: str) -> str:
    return salted_hmac("config.backups", "", secret=key, algorithm="sha256").hexdigest()


def key_fits() -> bool:
    known = set(KnownKey.objects.values_list("digest", flat=True))
    return not known or not known.isdisjoint(map(key_digest, [settings.SECRET_KEY, *settings.SECRET_KEY_FALLBACKS]))


def remember_key() -> None:
    KnownKey.objects.get_or_create(digest=key_digest(settings.SECRET_KEY))
