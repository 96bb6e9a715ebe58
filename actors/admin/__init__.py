"""Admin pages for every actor type, and for dead letters. Django's admin finds them by itself.

To limit staff to their tenants, give the admin site a method `actor_tenants(request)` that lists them.
"""

from django.contrib import admin

from actors.admin.commands import CommandsMixin
from actors.admin.dead_letters import DeadLetterAdmin
from actors.admin.retries import RetryAdmin
from actors.admin.types import ActorTypeAdmin
from actors.models import DeadLetter, HostedType, OutboxJob

__all__ = ["CommandsMixin"]

admin.site.register(HostedType, ActorTypeAdmin)
admin.site.register(DeadLetter, DeadLetterAdmin)
admin.site.register(OutboxJob, RetryAdmin)
