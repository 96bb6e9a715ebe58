"""Moments that have to be staged: SIGTERM with work in hand, a lease that others must leave alone, and a backup."""

import queue
import re
import signal
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress

import httpx
import psycopg

from trials.client import Done, Request
from trials.load import Load, Shopkeeper
from trials.rig.processes import LOOPBACK, Process, TrialError, poll
from trials.rig.receivers import Delivery
from trials.rig.stack import Stack, Worker

_SHOP = "boutique"


def a_lease_is_respected(load: Load) -> Iterator[str]:
    """By a host's clock, the lease would be over as soon as it is written, or as soon as it is read."""
    with _job_in_hand(load) as (holder, _, repeats), suppress(queue.Empty):
        repeats.get(timeout=3).answer.put((200, 0))
        yield f"a job was taken over while {holder.name} had the lease"


def web_finishes_its_request(load: Load) -> Iterator[str]:
    """The request is kept waiting for its order's lock until the signal has come."""
    web, postgres, order = load.stack.webs[0], load.stack.postgres, _any_order(load)
    request = Request(_SHOP, "POST", f"orders/{order}/add_note/", {"text": "last request"})
    with closing(Shopkeeper(load, "sigterm", 1)) as keeper, ThreadPoolExecutor(1) as pool:
        with psycopg.connect(postgres.url()) as holder:
            holder.execute("select from orders_order where id = %s for update", [order])
            answer = pool.submit(keeper.attempt, request, web.port)
            if not poll(lambda: postgres.query("select from pg_locks where not granted"), 10):
                raise TrialError("The request never came to wait for its order.")
            web.send(signal.SIGTERM)
            time.sleep(1.5)
        try:
            version = answer.result().raise_for_status().json()["version"]
            load.notes.done.append(Done(_SHOP, order, version, "add_note", request.body or {}))
        except httpx.HTTPError as error:
            yield f"the request in hand got {error!r}"
    yield from _restarts_cleanly(web)


def worker_finishes_its_job(load: Load) -> Iterator[str]:
    """The receiver answers only after the signal has come. A job that was given up would stay leased."""
    with _job_in_hand(load) as (worker, delivery, _):
        worker.send(signal.SIGTERM)
        time.sleep(3)
        if not worker.alive:
            yield f"{worker.name} ended with a job in hand"
    yield from _restarts_cleanly(worker)
    if load.stack.drain(patience=10) or sum(d.key == delivery.key for d in load.stack.hooks.deliveries) > 1:
        yield f"{worker.name} did not record the job that it had in hand"


def the_back_office_opens(stack: Stack) -> Iterator[str]:
    """Every list and add page that the home page links to. A form's choices are what Django reads through a cursor."""
    password = re.findall(r"Password: (\S+)", "".join(web.log.read_text() for web in stack.webs))[0]
    with httpx.Client(base_url=f"http://{LOOPBACK}:{stack.webs[0].port}", timeout=60, trust_env=False) as browser:
        token = browser.get("/admin/login/").cookies["csrftoken"]
        browser.post("/admin/login/", data={"username": "admin", "password": password, "csrfmiddlewaretoken": token})
        lists = set(re.findall(r'href="(/admin/\w+/\w+/)"', browser.get("/admin/").text))
        adds = {path for page in lists for path in re.findall(r'href="(/admin/\w+/\w+/add/)', browser.get(page).text)}
        if not adds:
            yield "no add page was found"
        for path in sorted(lists | adds):
            if (status := browser.get(path, follow_redirects=True).status_code) != 200:
                yield f"{path} answered {status}"


def a_backup_restores(stack: Stack) -> Iterator[str]:
    """It is taken while everything runs, and restored into a second database of the same server."""
    postgres, folder = stack.postgres, str(stack.folder / "backup")
    programs = postgres.env | {"PATH": str(postgres.programs)}
    if stack.layout.pooled and not stack.layout.direct_url:
        if "pooler" not in stack.manage("backup", folder, **programs).stderr:
            yield "a backup through the pooler was not refused"
        programs["DATABASE_DIRECT_URL"] = postgres.url()
    postgres.query("create database restored")
    copy = programs | {"DATABASE_URL": postgres.url(database="restored"), "DATABASE_DIRECT_URL": ""}
    for env, *command in (programs, "backup", folder), (copy, "restore", folder), (copy, "migrate"), (copy, "audit"):
        if (result := stack.manage(*command, **env)).returncode:
            yield f"`{command[0]}` failed: {result.stderr[-300:]}"
            return
    versions = "select count(*) from orders_historicalorder"
    with psycopg.connect(copy["DATABASE_URL"]) as restored:
        if restored.execute(versions).fetchall() != postgres.query(versions):
            yield "the restored database has another history"


@contextmanager
def _job_in_hand(load: Load) -> Iterator[tuple[Worker, Delivery, "queue.SimpleQueue[Delivery]"]]:
    """A worker that waits for the answer to a webhook, that delivery, and any repeats of it."""
    with load.stack.hooks.holding() as held, closing(Shopkeeper(load, "job", 1)) as keeper:
        keeper.send(_SHOP, [(_any_order(load), "add_note", {"text": "held"})])
        delivery = held.get(timeout=60)
        try:
            yield next(worker for worker in load.stack.workers if worker.has_port(delivery.port)), delivery, held
        finally:
            delivery.answer.put((200, 0))


def _any_order(load: Load) -> int:
    return next(done.order for done in load.notes.done if done.order and done.shop == _SHOP)


def _restarts_cleanly(host: Process) -> Iterator[str]:
    if status := host.wait():
        yield f"{host.name} ended with status {status}"
    host.start()
    host.await_ready()
