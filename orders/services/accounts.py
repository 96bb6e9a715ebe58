"""Ways back into an account of the staff, and out of it."""

import time
from dataclasses import dataclass
from email.utils import formataddr
from functools import partial
from urllib.parse import urlencode

from django.conf import settings
from django.contrib.auth import SESSION_KEY
from django.contrib.auth.models import User
from django.contrib.auth.tokens import default_token_generator
from django.contrib.sessions.models import Session
from django.core.mail import EmailMessage
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils import timezone
from django.utils.crypto import salted_hmac

from actors import Attempt, Job, enqueue, once
from actors.messages import Address
from orders.models import Authenticator, Shop
from orders.services import mail

#: One person is sent one link in so many seconds, whoever asks and however often.
_MAIL_EVERY = 300


def end_sessions(user: User) -> None:
    """Sessions name their user only in their signed data. Staff alone have any, so there are few to read."""
    live = Session.objects.filter(expire_date__gt=timezone.now())
    theirs = [session.pk for session in live if session.get_decoded().get(SESSION_KEY) == str(user.pk)]
    Session.objects.filter(pk__in=theirs).delete()


def reset_two_factor(user: User) -> bool:
    """For a lost phone, which may still be signed in. False if they had no second step."""
    if had := bool(Authenticator.objects.filter(user=user).delete()[0]):
        end_sessions(user)
    return had


def offer_password_reset(email: str) -> None:
    """Through the outbox, so that a slow mail server neither holds the page nor tells who has an account."""
    for user in User.objects.filter(email__iexact=email, is_active=True, is_staff=True):
        if user.has_usable_password():
            # A link stops working with the next login or password, and then another may be asked for at once.
            occasion = f"{user.pk} {user.email} {user.password} {user.last_login} {time.time() // _MAIL_EVERY}"
            job = Address(User._meta.label, "", user.get_username()), 0, SendPasswordReset(user.pk)
            key = salted_hmac("orders.password_reset", occasion, algorithm="sha256").hexdigest()
            once("", f"password_reset:{key}", "", partial(enqueue, [job]))


@dataclass(frozen=True)
class SendPasswordReset(Job, name="password_reset"):
    """The link is made when the mail is sent, so the outbox holds nothing that opens the account."""

    user: int

    def run(self, attempt: Attempt) -> None:
        user = User.objects.filter(pk=self.user, is_active=True).exclude(email="").first()
        if user is None:
            return
        # In the query, which stays out of the log.
        query = urlencode({"user": user.pk, "token": default_token_generator.make_token(user)})
        values = {
            "name": user.get_username(),
            "link": f"{settings.PUBLIC_URL}{reverse('admin:new_password')}?{query}",
            "minutes": settings.PASSWORD_RESET_TIMEOUT // 60,
        }
        shops = Shop.objects.all() if user.is_superuser else user.shops.all()
        sender = mail.sender_of(shops.exclude(sender="").order_by("slug").first() or Shop())
        mail.hand_over(
            EmailMessage(
                subject="Choose a new password for Orderkeep",
                body=render_to_string("orders/admin/signin/reset_mail.txt", values),
                from_email=formataddr(("Orderkeep", sender)),
                to=[mail.usable_address("person's address", user.email)],
                headers={"Message-ID": f"<{attempt.idempotency_key}@{sender.rpartition('@')[2]}>"},
            )
        )
