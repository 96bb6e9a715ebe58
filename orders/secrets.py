"""A text column that is encrypted at rest, with a key derived from SECRET_KEY.

To rotate, put the old key in SECRET_KEY_FALLBACKS and run `reencrypt_secrets`.
"""

import base64
from functools import cache
from typing import TYPE_CHECKING, Any

from cryptography.fernet import Fernet, InvalidToken, MultiFernet
from django import forms
from django.apps import apps
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.db import models, transaction
from django.db.models.query_utils import DeferredAttribute
from django.utils.crypto import salted_hmac

if TYPE_CHECKING:
    _TextField = models.TextField[str, str]
else:
    _TextField = models.TextField


class Undecryptable(ImproperlyConfigured):
    pass


@cache
def _cipher(*secret_keys: str) -> MultiFernet:
    derived = (salted_hmac("orders.secrets", "", secret=key, algorithm="sha256").digest() for key in secret_keys)
    return MultiFernet([Fernet(base64.urlsafe_b64encode(key)) for key in derived])


def cipher() -> MultiFernet:
    return _cipher(settings.SECRET_KEY, *settings.SECRET_KEY_FALLBACKS)


class _Sealed(str):
    """A value as it is stored."""


class _Opener(DeferredAttribute):
    """Decrypts on use, so that a row whose key is lost can still be loaded and given a new secret."""

    def __get__(self, instance: Any, cls: Any = None) -> Any:
        value: Any = super().__get__(instance, cls)
        if not isinstance(value, _Sealed):
            return value
        try:
            return cipher().decrypt(value).decode()
        except InvalidToken:
            raise Undecryptable(
                f"{self.field} was encrypted with another SECRET_KEY. "
                "Add that key to SECRET_KEY_FALLBACKS, or set the secret again."
            ) from None

    def __set__(self, instance: Any, value: str) -> None:
        vars(instance)[self.field.attname] = value


class SecretField(_TextField):
    """Reads as plain text on an instance. `values()` gives the ciphertext, and a filter can only find the empty."""

    descriptor_class = _Opener

    def from_db_value(self, value: str | None, *context: object) -> str | None:
        return _Sealed(value) if value else value

    def get_prep_value(self, value: str | None) -> str | None:
        return cipher().encrypt(value.encode()).decode() if value and not isinstance(value, _Sealed) else value

    def formfield(self, *args: Any, **options: Any) -> Any:
        options["widget"] = forms.PasswordInput
        return super().formfield(*args, **options)


@transaction.atomic
def reencrypt() -> int:
    """Encrypt every stored secret with the present SECRET_KEY. Returns how many rows hold any."""
    count = 0
    for model in apps.get_models():
        if names := [field.name for field in model._meta.fields if isinstance(field, SecretField)]:
            for row in model._default_manager.select_for_update():
                row.save(update_fields=names)
                count += 1
    return count
