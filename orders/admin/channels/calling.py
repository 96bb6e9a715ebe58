"""Calls a store for a page. A store often takes seconds, so the answer is stored, and the page follows it."""

from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from functools import partial
from typing import Any

from django.db import transaction
from django.utils import timezone

from actors import Refused
from orders.channels import desk
from orders.channels.base import StoreUnavailable, Throttled, store_of
from orders.models import Channel, StoreCall
from orders.providers import errands
from orders.providers.base import ProviderUnavailable
from orders.secrets import Undecryptable

Purpose = StoreCall.Purpose
#: Values for the fields of a `StoreCall`.
Outcome = dict[str, Any]
Work = Callable[[Channel], Outcome]


def test(channel: Channel) -> None:
    _start(channel, Purpose.TEST, lambda channel: {"said": store_of(channel).test()})


def register_webhooks(channel: Channel) -> None:
    def register(channel: Channel) -> Outcome:
        return {"said": "\n".join(store_of(channel).register_webhooks()) or "All of them were there, and turned on."}

    _start(channel, Purpose.REGISTER, register)


def count_older(channel: Channel, since: datetime) -> None:
    _start(channel, Purpose.COUNT, lambda channel: {"count": desk.count_older(channel, since)}, since=since)


def _start(channel: Channel, purpose: Purpose, work: Work, since: datetime | None = None) -> None:
    """The call is made once the request's own writes are committed. A double click makes one."""
    last = channel.calls.filter(purpose=purpose).first()
    if last and last.is_under_way and last.since == since:
        return
    afresh = {"started_at": timezone.now(), "worked": None, "said": "", "since": since, "count": None}
    call, _ = channel.calls.update_or_create(purpose=purpose, defaults=afresh)
    transaction.on_commit(partial(_run, channel.shop_id, call, work))


def _run(shop: str, call: StoreCall, work: Work) -> None:
    # Not under the shop's own name, or a slow store would keep its customers from waiting for their checkout.
    with suppress(ProviderUnavailable):
        errands.run(f"{shop}'s stores", (call.id, call.started_at), partial(_carry_out, call, work))


def _carry_out(call: StoreCall, work: Work) -> None:
    outcome: Outcome = {"worked": False, "said": "It failed with an error, which has been logged."}
    try:
        outcome = {"worked": True, **work(Channel.objects.get(id=call.channel_id))}
    except Undecryptable:
        outcome["said"] = "Its keys were stored under another SECRET_KEY. Paste them again."
    except (Refused, StoreUnavailable, Throttled) as error:
        outcome["said"] = str(error)
    finally:
        StoreCall.objects.filter(id=call.id, started_at=call.started_at).update(**outcome)
