"""Runs an order with nothing but the generated client. It takes the server's address, a key and a warehouse's key."""

import sys
from datetime import UTC, datetime

from orderkeep_client import AuthenticatedClient, models
from orderkeep_client.api.events import list_events
from orderkeep_client.api.orders import (
    accept,
    batch,
    create_order,
    get_journal,
    get_order,
    list_orders,
    pay,
    refund,
    send_to_warehouse,
    ship,
)

url, key, warehouse_key = sys.argv[1:]
client = AuthenticatedClient(url, token=key, raise_on_unexpected_status=True)

new = models.CreateOrderBody(
    reference="2027/001",
    currency="EUR",
    lines=[models.NewLine(sku="MUG", quantity=3, unit_price=500)],
    shipping_address=models.Address(city="Berlin", country="DE"),
)
order = create_order.sync(client=client, body=new)
assert (order.status, order.total, order.shipping_address.city) == (models.OrderStatus.NEW, 1500, "Berlin"), order
duplicate = create_order.sync(client=client, body=new)
assert (duplicate.code, duplicate.id) == ("DUPLICATE_REFERENCE", order.id), duplicate

assert pay.sync(order.id, client=client, body=models.PayBody(amount=1500), idempotency_key="pay").paid == 1500
parcel = models.ShipBody(carrier="DHL", tracking_number="JD1")
assert ship.sync("by-reference", reference="2027/001", client=client, body=parcel).shipments[0].carrier == "DHL"
commands = [models.DeliverCommand(command="deliver", order_reference="2027/001")]
assert [one.status for one in batch.sync(client=client, body=models.BatchBody(commands=commands)).results] == [200]
refund.sync(order.id, client=client, body=models.RefundBody(reason="Late", amount=100))

order = get_order.sync(order.id, client=client)
assert (order.status, order.refunds[0].status) == (models.OrderStatus.DELIVERED, models.RefundStatus.REQUESTED), order
assert [entry.amount for entry in get_journal.sync(order.id, client=client).results] == [1500, -1500, -100, 100]
states = [models.ListOrdersStatusItem.DELIVERED, models.ListOrdersStatusItem.PAID]
page = list_orders.sync(client=client, status=states, sku="MUG", changed_since=datetime(2020, 1, 1, tzinfo=UTC))
assert page.results == [order], page
assert list_orders.sync(client=client, changed_since=page.poll_from).results == []

created, paid, shipped, delivered, credited, requested = list_events.sync(client=client).results
assert isinstance(created, models.OrderCreatedEvent) and created.data.created_at == order.created_at, created
assert isinstance(paid, models.OrderPaidEvent) and paid.data.amount == 1500, paid
assert isinstance(shipped, models.OrderShippedEvent) and shipped.data.tracking_number == "JD1", shipped
assert isinstance(delivered, models.OrderDeliveredEvent), delivered
assert isinstance(credited, models.OrderCreditedEvent) and credited.data.amount == 100, credited
assert isinstance(requested, models.OrderRefundRequestedEvent) and requested.data.refund == order.refunds[0].id

new.reference = "2027/002"
order = create_order.sync(client=client, body=new)
accept.sync(order.id, client=client)
send_to_warehouse.sync(order.id, client=client)
warehouse = AuthenticatedClient(url, token=warehouse_key, raise_on_unexpected_status=True)
(work,) = list_orders.sync(client=warehouse).results
assert isinstance(work, models.WarehouseOrder) and work == get_order.sync(order.id, client=warehouse), work
assert ship.sync(work.id, client=warehouse, body=parcel).handover == "shipped"
