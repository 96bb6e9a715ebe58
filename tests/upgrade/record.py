"""Records this release's database for the upgrade test: `make upgrade-fixture`, once, when a version is released."""

import random
import tomllib

from django.contrib.auth.models import Group, User
from django.db import connection

from actors import testing
from actors.models import DeadLetter
from actors.workers import mailbox, outbox
from benchmarks.harness import ROOT
from orders import messages
from orders.models import ApiKey, Order, WebhookEndpoint
from orders.providers.standins import StripeStandIn
from orders.services.audit import audit
from orders.services.configuration import configure
from tests.orders.test_webhooks import Receiver
from tests.upgrade import lives, snapshot, stories
from tests.upgrade.trade import STRIPE_KEY, STRIPE_SECRET, Trader, as_it_was, line, units

LIVES, ROUNDS, DAYS_A_ROUND = 300, 20, 5


def test_record(django_db_setup, django_db_blocker, settings):
    settings.SECRET_KEY, settings.WEBHOOKS_ALLOW_PRIVATE = snapshot.SECRET_KEY, True
    stripe = StripeStandIn(STRIPE_KEY, STRIPE_SECRET, "/webhooks/stripe/acme/")
    with django_db_blocker.unblock(), stripe, Receiver() as receiver, testing.clock() as clock:
        clock.advance(days=-ROUNDS * DAYS_A_ROUND)
        acme, kiosk = _open("acme", "Europe/Berlin", stripe), _open("kiosk", "Asia/Tokyo")
        for tell in stories.prices, stories.write_offs, stories.refunds_by_hand, stories.at_stripe:
            tell(acme)
        acme.load("orders", stories.IMPORTS)
        _live(clock, acme, kiosk)
        stories.odd_spellings(acme)
        stories.under_way(acme)
        _park_a_letter(acme)
        WebhookEndpoint.objects.create(shop_id="acme", url=receiver.url)
        receipts = _keep_receipts(acme)
        stories.queued(acme)
        _lose_an_answer(stripe)
        acme.place("letter-queued", stories.TEN)
        testing.drain(jobs=False)
        Order.ref("letter-queued", tenant="acme").tell(messages.RecordPayment(10_000, "transfer", "by-letter"))
        assert list(audit()) == []
        shops = {"acme": acme, "kiosk": kiosk}
        snapshot.write(
            tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"],
            keys={slug: shop.key for slug, shop in shops.items()},
            orders=[_observe(shops[order.tenant], order) for order in Order.objects.order_by("id")],
            events={slug: shop.ok("GET", "events/?limit=1000")["results"] for slug, shop in shops.items()},
            exports={slug: shop.run("export_orders") for slug, shop in shops.items()},
            receipts=receipts,
            stripe={"objects": stripe.objects},
        )


def _open(slug, zone, stripe=None):
    shop, _ = configure(slug, f'time_zone = "{zone}"\nsender = "orders@{slug}.example"')
    shop.staff.add(clerk := User.objects.create_user(f"finance-of-{slug}", is_staff=True))
    clerk.groups.add(Group.objects.get(name="finance"))
    trader = Trader(slug, ApiKey.issue(shop)[1], stripe)
    trader.ok("PUT", "stock/MUG/", {"on_hand": 10_000})
    trader.ok("PUT", "stock/POT/", {"on_hand": 240})
    return trader


def _live(clock, acme, kiosk):
    """Each order's life is spread over weeks, so that months end in the middle of it."""
    dice, living = random.Random(1), []
    for round in range(ROUNDS):
        for number in range(LIVES // ROUNDS):
            shop = kiosk if number % 3 == 0 else acme
            living.append((shop, lives.begin(shop, dice, f"life-{round}-{number}"), [dice.randint(2, 20)]))
        for shop, order, steps_left in living:
            for _ in range(steps := min(steps_left[0], dice.randint(1, 4))):
                lives.go_on(shop, dice, order)
                acme.settle()
            steps_left[0] -= steps
        if round % 4 == 0:
            shop, order, _ = dice.choice(living)
            shop.ok("POST", "customers/erase/", {"reference": order["reference"]})
        clock.advance(days=DAYS_A_ROUND)
        acme.settle()


def _park_a_letter(shop):
    shop.place("letter-dead", stories.TEN)
    with connection.cursor() as cursor:
        cursor.execute("alter table orders_payment add constraint outage check (reference <> 'parked')")
        Order.ref("letter-dead", tenant=shop.shop).tell(messages.RecordPayment(10_000, "transfer", "parked"))
        while not DeadLetter.objects.filter(key="letter-dead").exists():
            mailbox.drain_mailboxes()
        cursor.execute("alter table orders_payment drop constraint outage")


def _keep_receipts(shop):
    receipts = []

    def send(path, body):
        key = f"receipt-{len(receipts)}"
        response = shop.call("POST", path, body, idempotency_key=key)
        receipts.append({"path": path, "body": body, "key": key, "status": response.status_code})
        receipts[-1]["answer"] = response.json()
        return response.json()

    new = {"currency": "EUR", "lines": [line("MUG", 4, 1000)], "shipping": 500, "tax": 760}
    order = send("orders/", new | {"reference": "receipts"})
    for command, body in [
        ("edit_lines", {"lines": units(order, 5)}),
        ("edit_address", {"shipping_address": {"city": "Bonn"}}),
        ("pay", {"amount": 1}),
        ("record_payment", {"amount": 1000, "method": "transfer", "reference": "first-part"}),
        ("write_off", {"reason": stories.WHY, "amount": 50}),
        ("pay", {"amount": 5400}),
        ("ship", {"carrier": "DHL", "tracking_number": "T1"}),
        ("refund", {"reason": stories.WHY, "amount": 100}),
        ("refund", {"reason": stories.WHY, "lines": units(order, 1)}),
        ("receive_return", {"lines": units(order, 2), "refund": True}),
    ]:
        send(f"orders/{order['id']}/{command}/", body)
    send("orders/batch/", {"commands": [new | {"command": "create", "reference": "receipts-batch"}]})
    send("customers/erase/", {"reference": "receipts-batch"})
    return receipts


def _lose_an_answer(stripe):
    """Stripe has made the refund, and its job is to be tried again, since neither answer nor webhook came."""
    with connection.cursor() as cursor:
        others = "update actors_outboxjob set run_at = run_at + %s::interval where key <> 'refund-sent-unheard'"
        cursor.execute(others, ["1 hour"])
        stripe.faults.next.append("fail_after")
        outbox.drain_outbox()
        cursor.execute(others, ["-1 hour"])


def _observe(shop, order):
    path = f"orders/{order.id}/"
    return {
        "shop": shop.shop,
        "now": shop.ok("GET", path),
        "history": shop.ok("GET", f"{path}history/")["results"],
        "versions": [as_it_was(order.id, version) for version in range(order.version)],
    }
