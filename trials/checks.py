"""The checker. Each check holds what the clients were told against what is stored and what arrived."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from datetime import datetime
from itertools import pairwise
from typing import Any

from trials.client import Done
from trials.evidence import Evidence
from trials.load import TOTAL
from trials.rig.shops import SHOPS

Findings = Iterator[str]

_EVENT_OF = {
    "create": "order.created",
    "request_payment": "order.payment_requested",
    "accept": "order.accepted",
    "pay": "order.paid",
    "ship": "order.shipped",
    "deliver": "order.delivered",
    "cancel": "order.cancelled",
    "refund": "order.refund_requested",
    "add_note": "order.note_added",
    "payment_timeout": "order.cancelled",
}
_RESTORED, _STOCK_CHANGED = "feed.restored", "stock.changed"
_MAIL_OF = {"PAID": "paid", "SHIPPED": "shipped", "CANCELLED": "cancelled"}
#: They are dropped if the order has stopped waiting by the time that they are sent.
_MAIL_WHILE_WAITING = "payment_request", "reminder"


def commands(seen: Evidence) -> Findings:
    """No acknowledged command is lost or applied twice, and a retry with its key gets the first answer."""
    by_order = _by_order(seen)
    for id in by_order.keys() | seen.orders.keys():
        told = Counter((d.version, d.command, d.fields.get("reason", d.fields.get("text", ""))) for d in by_order[id])
        stored = Counter((v.version, v.command, v.reason) for v in seen.history.get(id, ()) if v.by.startswith("API"))
        yield from (f"order {id} lost {command}" for command in told - stored)
        yield from (f"order {id} has {command}, which nobody was told" for command in stored - told)
        versions = [version.version for version in seen.history.get(id, ())]
        if id not in seen.orders or versions != list(range(seen.orders[id].version + 1)):
            yield f"order {id} does not have each of its versions once"
        else:
            yield from _money(seen, id, by_order[id])
    yield from _stock(seen, by_order)
    yield from (f"key {key} got another answer" for key, first, again in seen.notes.repeats if first != again)


def _money(seen: Evidence, id: int, done: list[Done]) -> Findings:
    order = seen.orders[id]
    paid = sum(d.fields["amount"] for d in done if d.command in ("pay", "record_payment"))
    refunded = paid if order.status == "CANCELLED" else sum(d.fields["amount"] for d in done if d.command == "refund")
    if not paid == order.paid == order.payments:
        yield f"order {id} was paid {paid}, and shows {order.paid} with payments of {order.payments}"
    if not refunded == order.refunded == order.refunds <= paid:
        yield f"order {id} should have refunded {refunded} of {paid}, and shows {order.refunded} ({order.refunds})"


def _stock(seen: Evidence, by_order: dict[int, list[Done]]) -> Findings:
    units: Counter[tuple[str, str]] = Counter()
    for done in seen.notes.done:
        if done.command == "adjust_stock":
            units[done.shop, done.fields["sku"]] += done.fields["delta"]
        elif done.command == "ship":
            for line in by_order[done.order][0].fields["lines"]:
                units[done.shop, line["sku"]] -= line["quantity"]
    for item, on_hand in seen.stock.items():
        if units[item] != on_hand:
            yield f"{'/'.join(item)} should have {units[item]} on hand, and has {on_hand}"


def effects(seen: Evidence) -> Findings:
    """Every effect reaches a real receiver, and repeats carry the same key."""
    yield from _webhooks(seen)
    yield from _mail(seen)
    yield from (f"dead letter: {letter}" for letter in seen.dead_letters)
    yield from (f"{count} {what} never got done" for what, count in seen.backlog.items())


def _webhooks(seen: Evidence) -> Findings:
    events = {(shop, e["position"]): e for shop, feed in seen.notes.feeds.items() for e in feed if e["order"]}
    wanted = {at for at, event in events.items() if event["type"] in (SHOPS[at[0]] or [event["type"]])}
    arrived = dict.fromkeys((d.shop, d.position) for d in seen.deliveries if d.accepted)
    yield from (f"the webhook for {at} never arrived" for at in wanted - arrived.keys())
    yield from (f"the webhook for {at} was not asked for" for at in arrived.keys() - wanted)
    yield from (f"webhook {d.key} has a bad signature" for d in seen.deliveries if not d.signed)
    forms = {((d.shop, d.position), d.key, d.digest) for d in seen.deliveries}
    yield from (f"repeats of {at} differ in key or body" for at in _repeated([at for at, _, _ in forms]))
    yield from (f"{key} names two events" for key in _repeated([key for _, key in {form[:2] for form in forms}]))
    yield from _out_of_order(
        "webhooks", [(events[at]["order"], events[at]["version"]) for at in arrived if at in wanted]
    )


def _mail(seen: Evidence) -> Findings:
    """A repeat under another Message-ID counts as one mail too many."""
    arrived = Counter((mail.shop, mail.reference, mail.kind) for mail in set(seen.mails))
    mailed = {d.order: (d.shop, d.fields["reference"]) for d in seen.notes.done if "email" in d.fields}
    due: Counter[tuple[str, str, str]] = Counter()
    for id, name in mailed.items():
        for version in seen.history.get(id, ()):
            if version.status != version.source and version.status in _MAIL_OF:
                due[*name, _MAIL_OF[version.status]] += 1
            elif version.command == "request_payment":
                due.update((*name, kind) for kind in _MAIL_WHILE_WAITING if arrived[*name, kind])
        if id in seen.orders and seen.orders[id].status == "AWAITING_PAYMENT":
            due[*name, "payment_request"] = 1
    events = [event for feed in seen.notes.feeds.values() for event in feed if event["order"] in mailed]
    refunds = {(event["order"], event["version"]) for event in events if event["type"] == "order.refund_requested"}
    due.update((*mailed[id], "refund") for id, _ in refunds)
    yield from (f"the mail {mail} never arrived" for mail in due - arrived)
    yield from (f"the mail {mail} came under one key too many" for mail in arrived - due)


def feed(seen: Evidence) -> Findings:
    """A feed reader sees every event once, and each order's in version order."""
    for shop in SHOPS:
        events = seen.notes.feeds.get(shop, [])
        follows = [e["data"]["after"] if e["type"] == _RESTORED else e["position"] - 1 for e in events]
        if follows != [0, *(event["position"] for event in events)][:-1]:
            yield f"{shop}'s positions have a gap or a repeat"
        if [event["id"] for event in events] != seen.events.get(shop, []):
            yield f"{shop}'s reader saw other events than are stored"
        yield from (f"event {id} came twice" for id in _repeated([event["id"] for event in events]))
        yield from _out_of_order("events", [(event["order"], event["version"]) for event in events if event["order"]])
        yield from _stock_events(seen, shop, [event for event in events if event["type"] == _STOCK_CHANGED])
    others = _RESTORED, _STOCK_CHANGED
    feeds = [(shop, e) for shop, events in seen.notes.feeds.items() for e in events if e["type"] not in others]
    read = Counter((shop, e["order"], e["version"], e["type"]) for shop, e in feeds)
    shop_of = {done.order: done.shop for done in seen.notes.done}
    made = {(shop_of.get(id), id, v.version): v.command for id, versions in seen.history.items() for v in versions}
    yield from (f"the event {event} is of no version in its shop" for event in read if event[:3] not in made)
    for (owner, id, version), command in made.items():
        if owner and (kind := _EVENT_OF.get(command)):
            count = read[owner, id, version, kind]
            # A refund has an event for each payment that it draws on.
            if count != 1 and not (count and command == "refund"):
                yield f"{command} at version {version} of order {id} has {count} events"


def _stock_events(seen: Evidence, shop: str, events: list[dict[str, Any]]) -> Findings:
    """Each acknowledged adjustment has its event, and a reader that adds up all changes has each SKU's count."""
    read = Counter((event["data"]["sku"], event["version"], event["data"]["delta"]) for event in events)
    adjustments = (done for done in seen.notes.done if (done.shop, done.command) == (shop, "adjust_stock"))
    for told in ((done.fields["sku"], done.version, done.fields["delta"]) for done in adjustments):
        if read[told] != 1:
            yield f"{shop}'s adjustment {told} has {read[told]} events"
    units: Counter[str] = Counter()
    for change in (event["data"] for event in events):
        units[change["sku"]] += change["delta"]
        if units[change["sku"]] != change["on_hand"]:
            yield f"the changes of {shop}/{change['sku']} come to {units[change['sku']]}, and say {change['on_hand']}"
    for (owner, sku), on_hand in seen.stock.items():
        if owner == shop and units[sku] != on_hand:
            yield f"the changes of {shop}/{sku} end at {units[sku]}, and it has {on_hand}"


def deadlines(seen: Evidence) -> Findings:
    """Every deadline fires once, never early, and no payment gets in after it."""
    short = {
        done.order: datetime.fromisoformat(done.fields["deadline_at"])
        for done in seen.notes.done
        if "deadline_at" in done.fields
    }
    for id, versions in seen.history.items():
        ends = [v for v in versions if v.source == "AWAITING_PAYMENT" != v.status]
        fired = [v for v in versions if v.command == "payment_timeout"]
        if id not in short:
            yield from (f"order {id} timed out with days to go" for _ in fired)
        elif len(ends) != 1 or len(fired) > 1:
            yield f"order {id} stopped waiting {len(ends)} times, and timed out {len(fired)} times"
        elif bool(fired) != (ends[0].at >= short[id]):
            yield f"order {id} was due at {short[id]}, and got {ends[0].command} at {ends[0].at}"
    yield from (f"the deadline of {reference} came again" for reference in seen.fired_again)


def outages(seen: Evidence) -> Findings:
    """An order paid before its deadline is PAID, though nothing ran to hear of it. The others are cancelled."""
    for id, in_time in seen.staged.paid_in_time.items():
        order, right = seen.card_orders[id], ("PAID", TOTAL, 0) if in_time else ("CANCELLED", 0, 0)
        if (order.status, order.paid, order.refunded) != right:
            yield f"order {id} should be {right[0]}, and is {order.status} with {order.refunded} refunded"
    yield from (f"Stripe refunded {amount} of {payment}" for payment, amount in seen.staged.refunded.items())


def restores(seen: Evidence) -> Findings:
    """No id, link, payment, webhook id or feed position from a lost life reaches anything new."""
    staged, taken = seen.staged, seen.orders.keys() | seen.card_orders.keys()
    yield from (f"the lost order {id} has its id given out again" for id in staged.lost.keys() & taken)
    yield from (f"the link of lost order {id} answered {status}" for id, status in staged.lost.items() if status != 404)
    yield from (f"{payment} for a lost order was booked" for payment in seen.payments.intersection(staged.orphans))
    yield from (f"a reader from before the restore missed order {id}" for id, read in staged.heirs.items() if not read)
    bodies = {(d.key, d.digest) for d in seen.deliveries + seen.card_deliveries}
    yield from (f"the webhook id {key} was given out again" for key in _repeated([key for key, _ in bodies]))


def audit(seen: Evidence) -> Findings:
    """`audit`, which recomputes each order from its journal and lines, is clean."""
    yield from seen.audit


def answers(seen: Evidence) -> Findings:
    """No request gets a 500, or any other answer that a fault does not excuse."""
    yield from seen.notes.wrong_answers


CHECKS: list[Callable[[Evidence], Findings]] = [commands, effects, feed, deadlines, outages, restores, audit, answers]


def judge(seen: Evidence) -> dict[str, list[str]]:
    """The findings of each check that has any."""
    return {check.__name__: found for check in CHECKS if (found := list(check(seen)))}


def _by_order(seen: Evidence) -> defaultdict[int, list[Done]]:
    by_order = defaultdict(list)
    for done in seen.notes.done:
        if done.order:
            by_order[done.order].append(done)
    return by_order


def _repeated(values: list[object]) -> list[object]:
    return [value for value, count in Counter(values).items() if count > 1]


def _out_of_order(what: str, versions: list[tuple[int, int]]) -> Findings:
    for (order, earlier), (same, later) in pairwise(sorted(versions, key=lambda pair: pair[0])):
        if order == same and later < earlier:
            yield f"the {what} of order {order} went from version {earlier} back to {later}"
