"""The second step of signing in."""

import base64
import hashlib
import secrets
from typing import Any
from urllib.parse import quote, urlencode

from django.conf import settings
from django.db import models
from django_otp.models import Device, ThrottlingMixin
from django_otp.oath import TOTP

from orders.secrets import SecretField

RECOVERY_CODES = 10
_DIGITS = 6
#: Without the letters and digits that are mistaken for each other on paper.
_ALPHABET = "abcdefghjkmnpqrstuvwxyz23456789"


def _bare(code: str) -> str:
    return "".join(filter(str.isalnum, code)).lower()


def _digest(code: str) -> str:
    """A recovery code is random and long, so a fast hash is enough."""
    return hashlib.sha256(_bare(code).encode()).hexdigest()


class Authenticator(ThrottlingMixin, Device):  # type: ignore[misc]
    """A person's authenticator app, and their recovery codes.

    django-otp's own devices store both in the clear, where a backup would give them away.
    """

    user: Any = models.OneToOneField(settings.AUTH_USER_MODEL, models.CASCADE, related_name="authenticator")
    #: In hexadecimal.
    key = SecretField()
    #: The half minute of the last code that was taken, so that none works twice.
    last_step: Any = models.BigIntegerField(default=-1)
    recovery_digests = models.JSONField(default=list)

    class Meta:
        default_permissions = ()

    def get_throttle_factor(self) -> int:
        """The seconds to wait after one wrong code. Each further one doubles them."""
        return 1

    def verify_token(self, token: str) -> bool:
        """Takes a code of either kind, and uses it up. The caller holds the row's lock."""
        if not self.verify_is_allowed()[0]:
            return False
        if taken := self.take_app_code(token) or self._take_recovery_code(token):
            self.throttle_reset(commit=False)
        else:
            self.throttle_increment(commit=False)
        # Not the key: a recovery code must work even if that can no longer be decrypted.
        self.save(
            update_fields=["last_step", "recovery_digests", "throttling_failure_count", "throttling_failure_timestamp"]
        )
        return taken

    def take_app_code(self, code: str) -> bool:
        if len(code := _bare(code)) != _DIGITS or not code.isdecimal():
            return False
        app = TOTP(bytes.fromhex(self.key), digits=_DIGITS)
        app.time = app.time  # Stops its clock, so that the step that is kept is the one that matched.
        if taken := bool(app.verify(int(code), tolerance=1, min_t=self.last_step + 1)):
            self.last_step = app.t()
        return taken

    def _take_recovery_code(self, code: str) -> bool:
        if taken := _digest(code) in self.recovery_digests:
            self.recovery_digests.remove(_digest(code))
        return taken

    def new_recovery_codes(self) -> list[str]:
        """Replaces those that are left, and returns the new ones for the only time."""
        codes = [
            "-".join("".join(secrets.choice(_ALPHABET) for _ in range(4)) for _ in range(4))
            for _ in range(RECOVERY_CODES)
        ]
        self.recovery_digests = [_digest(code) for code in codes]
        return codes

    @property
    def typed_key(self) -> str:
        """As an app takes it by hand."""
        return base64.b32encode(bytes.fromhex(self.key)).decode()

    @property
    def setup_url(self) -> str:
        """What an app reads from the QR code."""
        account = quote(f"Orderkeep:{self.user.get_username()}")
        return f"otpauth://totp/{account}?{urlencode({'secret': self.typed_key, 'issuer': 'Orderkeep'})}"
