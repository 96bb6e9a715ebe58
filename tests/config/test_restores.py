"""Each life of a database gives out ids. A restore ends that life, and the next must not give them out again."""

import json
import shutil
import subprocess
from contextlib import ExitStack, contextmanager
from types import SimpleNamespace

import psycopg
import pytest

from benchmarks.harness import database_url
from config.embedded.site import PROGRAMS, WHEEL_ROOT
from tests.orders.test_webhooks import Receiver

ENVIRONMENT = {"ORDERKEEP_WEBHOOKS_ALLOW_PRIVATE": "1", "SECRET_KEY": "the same in every life"}
#: Takes orders, sends what they cause, and prints the answers to some requests.
LIVE = """
import json
from django.test import Client
from actors.testing import drain
from orders.services.audit import audit
from orders.models import SentMail
from tests.orders import cast
orders = [cast.paid(reference=f"{name}-{{n}}") for n in range({orders})]
drain()
client = Client(headers=dict(Authorization="Bearer {key}", Host="localhost"))
answers = [client.get("/api/v1/" + path) for path in {paths}]
print(json.dumps(dict(
    ids=[order.id for order in orders],
    children=[line.id for order in orders for line in order.lines],
    mails=[mail.message_id for mail in SentMail.objects.filter(order__in=orders)],
    answers=[answer.json() for answer in answers],
    audit=list(audit()),
)))
"""
LEAVE_WORK = """
from actors.projector import project
from actors import sequence_feed
from tests.orders import cast
cast.place(reference="queued")
sequence_feed(), project()
cast.place(reference="pending")
"""


def succeed(site, *command):
    result = site.run(*command)
    assert result.returncode == 0, result.stderr
    return result.stdout


def live(site, receiver, name, *paths, orders=2):
    receiver.requests.clear()
    life = SimpleNamespace(**json.loads(site.python(LIVE.format(name=name, orders=orders, key=site.key, paths=paths))))
    sent = zip(receiver.requests, receiver.payloads, strict=True)
    life.hooks = {headers["webhook-id"]: (body["snapshot"]["reference"], body["type"]) for (headers, _), body in sent}
    life.position = max(body["position"] for body in receiver.payloads)
    life.event_ids = {body["id"] for body in receiver.payloads if body["order"] in life.ids}
    assert life.audit == [] and len(life.mails) == orders
    return life


@contextmanager
def new_database(site, name):
    first = site.env["DATABASE_URL"]
    with psycopg.connect(site.database.url, autocommit=True) as server:
        server.execute(f"create database {name}")
    site.env["DATABASE_URL"] = database_url(site.database.url, name)
    try:
        yield site.env["DATABASE_URL"]
    finally:
        site.env["DATABASE_URL"] = first


@pytest.fixture(scope="module")
def past(site):
    """A backup with one webhook queued and one event that has no position yet, and the life that followed it."""
    with ExitStack() as stack:
        receiver = stack.enter_context(Receiver())
        stack.callback(receiver.shutdown)
        succeed(site, "webhooks", "add", receiver.url, "--shop=acme")
        site.python(LEAVE_WORK)
        succeed(site, "backup", "backup")
        yield receiver, live(site, receiver, "lost")


def repeated_hooks(earlier, later):
    """Only the backup's own two events may come again, and they must be the same events."""
    return sorted((earlier.hooks[id], later.hooks[id]) for id in earlier.hooks.keys() & later.hooks.keys())


THE_BACKUPS_OWN = [((reference, "order.created"),) * 2 for reference in ("pending", "queued")]


def test_nothing_from_a_lost_life_reaches_the_next_however_often_one_backup_is_restored(site, past):
    receiver, lives = past[0], [past[1]]
    # A copy has no note of earlier restores, so only the clock keeps it apart from them.
    shutil.copytree(site.folder / "backup", site.folder / "copy")
    for name, folder in ("first", "backup"), ("second", "backup"), ("third", "copy"):
        with new_database(site, name):
            succeed(site, "restore", folder)
            lost = [f"orders/{id}/" for life in lives for id in life.ids]
            now = live(site, receiver, name, f"events/?after={lives[-1].position}", *lost)
            rebuilt = succeed(site, "projections", "rebuild", "orders_by_day")
        feed, *orders = now.answers
        assert [answer["code"] for answer in orders] == ["NOT_FOUND"] * len(lost)
        assert [event["type"] for event in feed["results"]] == [
            *("feed.restored", "order.created"),
            *("order.created", "order.paid") * 2,
        ]
        assert (feed["results"][0]["data"], feed["results"][0]["order"]) == ({"after": 1}, None)
        assert max(now.children) < 2**53 and "from 7 events" in rebuilt
        for earlier in lives:
            assert repeated_hooks(earlier, now) == THE_BACKUPS_OWN
            assert not (earlier.event_ids & now.event_ids or set(earlier.mails) & set(now.mails))
        lives.append(now)
    assert lives[2].ids[0] - lives[1].ids[0] >= 1_000_000, "A burst of orders could have outrun the clock."


def test_a_restore_that_nobody_announces_repeats_no_webhook_id_and_tells_a_reader_who_is_ahead(site, past):
    receiver, lost = past
    ahead = f"events/?after={lost.position}"
    with new_database(site, "by_hand") as url:
        assert "Restore it first" in site.run("after_restore").stderr
        subprocess.run(
            [WHEEL_ROOT / PROGRAMS / "pg_restore", "-d", url, site.folder / "backup/database.dump"], check=True
        )
        unaware = live(site, receiver, "unaware", ahead, orders=1)
        assert "must stay below" in site.run("after_restore", f"--above={2**53}").stderr
        succeed(site, "after_restore", "--above=5000000000")
        mended = live(site, receiver, "mended", ahead)
    assert unaware.event_ids <= lost.event_ids and repeated_hooks(lost, unaware) == THE_BACKUPS_OWN
    assert unaware.answers[0]["code"] == "POSITION_AHEAD"
    assert len(mended.answers[0]["results"]) == 5 and min(mended.ids) > 5_000_000_000
