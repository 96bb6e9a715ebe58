"""Writes to a store what it lacks of an order. A read comes before and after each write."""

import time
from datetime import timedelta

from actors import Attempt, RetryAfter
from orders.channels import outgoing, queueing, reading
from orders.channels.base import Store, StoreRefused, StoreUnavailable, Throttled, as_stored, connected
from orders.channels.mirror import order_of, send
from orders.channels.outgoing import Lack
from orders.channels.seen import CANCELLATION, COMPLETION, Seen, refund_key
from orders.channels.snapshot import StoreOrder
from orders.jobs import WriteToStore
from orders.messages.stores import StoreCannotRefund
from orders.models import ChannelOrder, Order, Refund, Shipment
from orders.providers.watching import engine_now
from orders.status import CANCELLED

#: Seconds into a job after which it begins no write, so that none is under way when another worker takes over.
_LATEST_WRITE = 60
#: A refund with no answer may still be running in the store, where no read shows it yet. So may any slow write.
_WAIT_FOR_REFUND = timedelta(seconds=30)
_SLOW, _WAIT_FOR_IT = 10, timedelta(minutes=3)
#: For so long after it, a refusal of its repeat may only mean that the store is still at work on it.
_MAY_STILL_RUN = timedelta(minutes=10)
_LOOK_FIRST = "Look in the store and at its gateway before paying this out."


@WriteToStore.runner
def write(job: WriteToStore, attempt: Attempt) -> None:
    links = ChannelOrder.objects.filter(order__tenant=attempt.tenant, order__key=attempt.key)
    if (link := links.select_related("channel").first()) is None:
        return
    order, seen = order_of(link), Seen.of(link)
    unfinished = any(map(outgoing.awaits_the_store, order.refunds))
    if not (link.conflicts or seen.units_due or unfinished or outgoing.is_behind(order, seen, link.conflicts)):
        return
    queueing.require_enabled(link.channel)
    with connected(link.channel) as store:
        _catch_up(store, link)


def _catch_up(store: Store, link: ChannelOrder) -> None:
    began = time.monotonic()
    while True:
        theirs = reading.read(link.channel, link.store_id, store)
        link, order = _reloaded(link)
        if any(map(outgoing.awaits_the_store, order.refunds)):
            _hand_on_refunds(link, theirs)
            link, order = _reloaded(link)
        if not (theirs and (lacks := outgoing.lacks(order, Seen.of(link), link.conflicts))):
            return
        if time.monotonic() - began > _LATEST_WRITE:
            raise RetryAfter("More is left to write.", timedelta(seconds=1))
        _write(store, link, order, theirs, lacks[0])


def _reloaded(link: ChannelOrder) -> tuple[ChannelOrder, Order]:
    (fresh,) = reading.link_for(link.channel_id, link.store_id)
    (fresh.channel,) = as_stored(link.channel_id)
    return fresh, order_of(fresh)


def _write(store: Store, link: ChannelOrder, order: Order, theirs: StoreOrder, lack: Lack) -> None:
    seen, began = Seen.of(link), time.monotonic()
    written, unanswered = {lack.key}, seen.sent_at.get(lack.key)
    try:
        if isinstance(lack.row, Shipment):
            parcel = outgoing.parcel_for(order, lack.row, lack.fulfilment, seen, link.conflicts)
            store.write_parcel(theirs, parcel)
            written |= {COMPLETION} if parcel.last and parcel.units and not parcel.fulfilment else set()
        elif isinstance(lack.row, Refund):
            if why := seen.refused_repeats.get(lack.key):
                raise StoreRefused(why)
            _note_sending(link, lack.key)
            store.write_refund(theirs, outgoing.refund_for(order, lack.row, seen, theirs))
        elif lack.key == CANCELLATION:
            store.write_cancellation(theirs)
        else:
            store.write_completion(theirs)
    except StoreRefused as refusal:
        # A store also refuses a repeat because it is still making the first, and need not say so.
        if unanswered and (left := unanswered + _MAY_STILL_RUN - engine_now()) > timedelta():
            with reading.noting(link) as seen:
                seen.sent_at[lack.key], seen.refused_repeats[lack.key] = unanswered, str(refusal)
            raise RetryAfter("The store may still be making the refund.", left) from refusal
        doubt = f" An earlier attempt got no answer. {_LOOK_FIRST}" if unanswered else ""
        _note_refusal(link, lack, f"{refusal}{doubt}")
    except Throttled:
        if not unanswered:
            with reading.noting(link) as seen:
                seen.sent_at.pop(lack.key, None)
        raise
    except StoreUnavailable as error:
        if time.monotonic() - began > _SLOW:
            raise RetryAfter(str(error), _WAIT_FOR_IT) from error
        raise
    else:
        with reading.noting(link) as seen:
            seen.written |= written


def _note_sending(link: ChannelOrder, key: str) -> None:
    """`link` is as the read left it that did not show the refund."""
    with reading.noting(link) as seen:
        assert link.read_at
        if key in seen.sent_at and (left := seen.sent_at[key] + _WAIT_FOR_REFUND - link.read_at) > timedelta():
            raise RetryAfter("The store may still be making the refund.", left)
        seen.sent_at[key] = engine_now()


def _note_refusal(link: ChannelOrder, lack: Lack, why: str) -> None:
    with reading.locked(link.channel, link.store_id) as link:
        seen = Seen.of(link)
        seen.sent_at.pop(lack.key, None)
        seen.refused_repeats.pop(lack.key, None)
        if isinstance(lack.row, Refund) and outgoing.awaits_the_store(lack.row):
            send(link, StoreCannotRefund(refund=lack.row.id, why=f"The store could not refund it: {why}"))
        else:
            what = lack.key if lack.row is None else "refund" if isinstance(lack.row, Refund) else "parcel"
            seen.refused[lack.key] = f"The store refused the {what}: {why}"
            link.problem = " ".join(seen.refused.values())
        seen.save_to(link)


def _hand_on_refunds(link: ChannelOrder, theirs: StoreOrder | None) -> None:
    """Those that the store cannot make, or may have made already."""
    with reading.locked(link.channel, link.store_id) as link:
        order, seen = order_of(link), Seen.of(link)
        uncertain = [one.id for one in theirs.refunds if one.state == "uncertain"] if theirs else []
        for refund in filter(outgoing.awaits_the_store, order.refunds):
            if any(refund.id in seen.refunds.get(id, ()) for id in uncertain):
                why = f"The store broke down while making it. {_LOOK_FIRST}"
            elif seen.has_refund(refund):
                continue
            elif theirs is None:
                why = f"The order cannot be read from the store. {_LOOK_FIRST}"
            elif refund_key(refund) in seen.written:
                why = f"The store took it, but does not show it. {_LOOK_FIRST}"
            elif order.status == CANCELLED and outgoing.shipped_there(link.conflicts):
                why = "The store has shipped the order meanwhile."
            elif not outgoing.store_payment(refund, seen):
                why = ""
            else:
                continue
            send(link, StoreCannotRefund(refund=refund.id, why=why))
