"""A shop with one of everything, each marked so that a leak shows."""

from datetime import timedelta
from io import BytesIO
from uuid import uuid4

from django.contrib.auth.models import Group
from django.utils import timezone

from actors.models import DeadLetter, OutboxJob
from actors.testing import drain
from orders import messages, models
from orders.admin.commands import runs
from tests.orders.admin.staff import hire
from tests.orders.cast import line, paid, place, send, set_stock, units

MARK = "zebra"


def furnish(shop, order=None):
    """Gives the rows by the names of their pages. Given an order, it adds to that one's past."""
    unique = f"{MARK}-{uuid4().hex[:8]}"
    set_stock(unique, 50)
    new = paid(line(unique, 20), reference=f"R{uuid4().hex[:6]}", name=MARK, email=f"{MARK}@example.com")
    order = order or new
    last_month = timezone.now().replace(day=1) - timedelta(days=15)
    place(line(f"old-{unique}"), name=MARK, created_at=last_month)
    send(order, *(messages.Release(hold.id) for hold in order.open_holds))
    send(order, messages.Ship("DHL", unique, units(order, 1)), messages.Refund(MARK, 1), messages.Hold(MARK))
    run = runs.start(unique, {shop.slug: models.Order.objects.all()}, command="deliver", by=MARK, user_id="1")
    upload = shop_upload(shop, unique)
    drain()
    send(order, messages.Refund(MARK, 1))
    OutboxJob.objects.update(run_at=timezone.now() + timedelta(hours=1), error=MARK)
    endpoint = shop.webhook_endpoints.create(url=f"https://erp.example/{MARK}-secret", enabled=False)
    report = {"provider": "stripe", "kind": MARK, "status": "ignored", "report": {}, "payload": f"{MARK}-secret"}
    money = {"amount": 1, "currency": "EUR", "method": "transfer", "received_at": timezone.now(), "row": 2}
    attempt = {"position": 1, "event_type": MARK, "number": 1, "seconds": 0}
    channel = models.Channel(shop=shop, name=unique, kind="woocommerce", url=f"https://{unique}.example", enabled=False)
    channel.configure({"consumer_key": f"{MARK}-secret", "consumer_secret": f"{MARK}-secret"})
    channel.save()
    return {
        "channel": channel,
        "orders_channel_resolve": channel.orders.create(store_id="1", number=MARK, problem=MARK),
        "order": order,
        "actor": order,
        "on": order,
        "orders_order_run": run,
        "orders_order_upload": upload,
        "stock": models.Stock.objects.get(key=unique),
        "shop": shop,
        "user": hire("support", shop, name=unique),
        "group": Group.objects.get(name="viewer"),
        "apikey": models.ApiKey.issue(shop, name=MARK)[0],
        "paymentmethod": shop.payment_methods.get_or_create(method="transfer", instructions=MARK)[0],
        "location": shop.locations.get_or_create(name="home", label=MARK, number=0, position=1)[0],
        "holdrule": shop.hold_rules.create(reason=MARK, skus=MARK),
        "mailsetting": shop.mail_settings.get_or_create(kind="reminder", subject=MARK)[0],
        "unmatchedpayment": shop.unmatched_payments.create(digest=unique, reference=unique, payer=MARK, **money),
        "webhookendpoint": endpoint,
        "webhookattempt": endpoint.attempts.create(order=order, **attempt),
        "provideraccount": shop.provider_accounts.get_or_create(provider="stripe", api_base=f"https://{MARK}.example")[
            0
        ],
        "incomingmessage": shop.incoming_messages.create(order=order, **report),
        "settingchange": shop.setting_changes.create(by=MARK, action="added", row="x", subject=f"{MARK}-secret"),
        "deadletter": dead_mail(order, MARK),
        "outboxjob": OutboxJob.objects.last(),
    }


def shop_upload(shop, sku):
    upload = models.Upload(shop=shop, kind="stock", name=MARK, options={}, by=MARK)
    upload.save_with(BytesIO(f"sku,on_hand\n{sku},1\n".encode()))
    return upload


def dead_mail(order, error):
    resend = {"version": order.version, "destination": "mail", "lease": 60, "idempotency_key": str(uuid4())}
    address = {"actor": "orders.Order", "tenant": order.tenant, "key": order.key}
    letter = {"name": "mail", "body": {"kind": "paid"}, "error": error, "attempts": 20, "resend": resend}
    return DeadLetter.objects.create(**address, **letter, created_at=timezone.now())
