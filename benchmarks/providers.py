"""Incoming webhooks, through Django's handler in one thread: verified, stored and applied."""

import json

from django.test import Client
from stripe import WebhookSignature

from benchmarks import shop
from benchmarks.harness import case, rate, require
from orders.models import Order, ProviderAccount

_SECRET = "whsec_bench"


@case(least=375)
def incoming_webhooks() -> float:
    # With no API key, nothing is ever called.
    account = ProviderAccount.objects.create(shop_id=shop.SHOP, provider="stripe", webhook_secret=_SECRET)
    ids, client = shop.new_orders(500), Client(SERVER_NAME="localhost")
    requests = []
    for order in Order.objects.filter(id__in=ids):
        id = order.id
        intent = {"id": f"pi_{id}", "amount_received": shop.TOTAL, "currency": "eur"}
        intent["metadata"] = order.payment_metadata
        body = json.dumps({"id": f"evt_{id}", "type": "payment_intent.succeeded", "data": {"object": intent}})
        requests.append((body, {"Stripe-Signature": WebhookSignature.generate_signature_header(body, _SECRET)}))
    client.get("/api/v1/orders/")  # The first request that is not a probe loads every view.
    url = f"/webhooks/stripe/{shop.SHOP}/"
    try:
        speed = rate(len(ids), lambda: [client.post(url, body, "application/json", headers=h) for body, h in requests])
    finally:
        account.delete()
    require(shop.count(ids, "PAID"), len(ids), "the number paid")
    return speed
