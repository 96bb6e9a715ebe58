"""The connector alone, against the stand-in and the captured payloads."""

import ssl
from datetime import UTC, datetime, timedelta

import httpx
import pytest
import trustme
from django.utils import timezone
from django.utils.datastructures import CaseInsensitiveMapping

from orders.channels.base import (
    BadSignature,
    Parcel,
    RefundOrder,
    StoreRefused,
    StoreUnavailable,
    Throttled,
    Unreadable,
    store_of,
)
from orders.channels.snapshot import RefundedPart
from orders.channels.woocommerce.client import json_in
from orders.providers.standins.server import Answer
from orders.webhooks import transport
from tests.orders.channels.woo.conftest import sample

WARNING = "<br />\n<b>Warning</b>: Undefined array key [] in <b>/var/www/plugin.php</b> on line <b>3</b><br />\n"


def order_in(woo, units=None, method="labpay", **options):
    return str(woo.check_out(units or {"MUG": 3}, method, **options))


def meta(**values):
    return [{"key": key, "value": value} for key, value in values.items()]


def parcel_of(order, key="p1", count=3, last=True, number="T1"):
    units = {order.sale.lines[0].external_id: count}
    return Parcel(key=key, units=units, carrier="DHL & Co", tracking_number=number, last=last)


def all_changes(store, since, between_pages=lambda: None):
    page = store.changes(since)
    found = list(page.changes)
    while page.cursor:
        between_pages()
        page = store.changes(since, page.cursor)
        found += page.changes
    return [change.id for change in found]


# Reaching the store


@pytest.mark.parametrize("pretty", [True, False])
def test_a_store_in_a_folder_is_found_with_or_without_pretty_permalinks(woo, channel, pretty):
    woo.folder, woo.pretty_permalinks, channel.url = "/my/shop", pretty, f"{woo.url}/my/shop"
    id = order_in(woo)
    assert store_of(channel).test() == "WooCommerce has 1 order, and the keys may read and write."
    seen = []
    handle = woo.handle
    woo.handle = lambda request: seen.append(request) or handle(request)
    assert store_of(channel).read(id).number == id
    assert len(seen) == 3, "The way in is remembered."
    assert not any(woo.consumer_secret in request.query or "Authorization" in request.headers for request in seen)


@pytest.mark.parametrize("header_reaches_php", [True, False])
def test_https_uses_basic_authentication_unless_the_server_drops_it(woo, channel, monkeypatch, header_reaches_php):
    authority, served, trusting = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), ssl.create_default_context()
    authority.issue_cert("127.0.0.1").configure_cert(served)
    authority.configure_trust(trusting)
    with type(woo)(woo.api_key, "secret", "") as secure:
        accept = secure._server.get_request
        secure._server.get_request = lambda: (served.wrap_socket((pair := accept())[0], server_side=True), pair[1])
        channel.url = secure.url = secure.url.replace("http:", "https:")
        secure.is_ssl = header_reaches_php
        with pytest.raises(StoreUnavailable, match=r"certificate was refused \(unable to get local issuer"):
            store_of(channel).test()
        monkeypatch.setattr(transport, "_certificates", lambda: trusting)
        assert store_of(channel).test().startswith("WooCommerce has 0 orders")
    assert channel.memory == ("" if header_reaches_php else "pretty oauth")


def test_each_fault_of_the_setup_is_named(woo, channel):
    def fault():
        with pytest.raises(StoreUnavailable) as raised:
            store_of(channel).test()
        return str(raised.value)

    woo.read_only = True
    assert "does not have write permissions" in fault()
    woo.consumer_secret = "another"
    assert "Invalid signature" in fault()
    woo.pretty_permalinks = False
    assert "Invalid signature" in fault()
    woo.page = Answer(200, '<html><script>var a = []</script><script>{"@type": "Shop"}</script></html>')
    assert "200 with a page" in fault()
    woo.page = Answer(301, "", {"Location": "https://www.shop.example/wp-json/wc/v3/orders?oauth_signature=x"})
    assert "redirects to https://www.shop.example. If" in fault()


def test_what_php_prints_around_an_answer_is_passed_over(woo, store):
    id = order_in(woo)
    clean = store.read(id)
    woo.noise = "\ufeff" + WARNING, "\n<!-- Cached by a plugin -->"
    assert store.read(id) == clean


@pytest.mark.parametrize(
    ("text", "kind", "found"),
    [
        ('Notice: x\n[{"id": 1}]\n', "text/html", [{"id": 1}]),
        (WARNING + '[{"id": 1}]', "text/html", [{"id": 1}]),
        ('[{"id": 1, "meta_data": []', "application/json", None),
        ("<script>list = []</script>", "text/html", None),
        ("", "application/json", None),
    ],
)
def test_nothing_but_a_whole_answer_passes_for_one(text, kind, found):
    assert json_in(httpx.Response(200, text=text, headers={"Content-Type": kind})) == found


def test_a_store_that_is_down_has_deleted_nothing(woo, store):
    id = order_in(woo)
    for page in [Answer(404, "<h1>Not found</h1>"), Answer(404, {"code": "rest_no_route", "message": "No route."})]:
        woo.page = page
        with pytest.raises(StoreUnavailable):
            store.read(id)
    woo.page = Answer(429, "", {"Retry-After": "30"})
    with pytest.raises(Throttled):
        store.read(id)


# Webhooks


def test_the_captured_webhooks_name_their_orders_and_the_ping_none(store):
    for name, ids in [("order-created", 1), ("order-updated", 1), ("order-deleted", 1), ("ping", 0)]:
        sent = sample(f"webhook-{name}")
        found = store.prompted(sent["body"].encode(), CaseInsensitiveMapping(sent["headers"]))
        assert [sent["body"].startswith(f'{{"id":{id}') for id in found] == [True] * ids
    sent = sample("webhook-order-deleted")
    for headers in [sent["headers"], {}, {"X-WC-Webhook-Signature": "é"}]:
        with pytest.raises(BadSignature):
            store.prompted(b'{"id":20}', headers)


def test_webhooks_are_added_once_and_turned_on_again(woo, channel):
    channel.webhook_secret = "a&amp;b"
    store, prompted = store_of(channel), []
    foreign = woo.add_webhook("order.created", "https://other.example/", "theirs") | {}
    assert len(store.register_webhooks()) == 4
    woo.objects["webhook"]["1"]["status"] = "paused"
    id = order_in(woo)
    woo.deliver(lambda body, headers: prompted.append(store.prompted(body, headers)) or True)
    assert prompted == [[]] * 4 + [[id]] * 2
    for _ in range(7):
        assert store.register_webhooks() == []
        woo.update(id)
        woo.deliver(lambda body, headers: False)
    assert store.register_webhooks() == ["Turned order.updated on again."]
    assert woo.objects["webhook"]["1"] == foreign | {"status": "paused"}
    assert [hook["status"] for hook in woo.objects["webhook"].values()] == ["paused"] + ["active"] * 4


# Polling


def test_a_poll_has_the_very_second_in_utc_and_the_trash_but_no_drafts(woo, store):
    ids = [order_in(woo, status=status) for status in ("processing", "processing", "trash", "checkout-draft")]
    for id, time in zip(ids, ["11:59:59", "12:00:00", "12:30:00", "12:30:00"], strict=True):
        woo.order(id).update(date_modified_gmt=f"2027-01-02T{time}", date_created_gmt=f"2027-01-02T{time}")
    noon = datetime(2027, 1, 2, 12, tzinfo=UTC)
    assert all_changes(store, noon) == ids[1:3]
    assert [store.count(noon - timedelta(seconds=1), noon), store.count(noon, noon + timedelta(hours=1))] == [1, 1]
    assert [store.read(id) for id in [*ids[2:], "999999"]] == [None] * 3


def test_orders_that_change_or_go_during_a_poll_make_it_skip_none(woo, store):
    since, ids = timezone.now(), [order_in(woo) for _ in range(230)]
    gone = ids[:9]

    def meanwhile():
        woo.update(ids[50])
        for _ in range(min(len(gone), 3)):
            del woo.objects["order"][gone.pop()]

    assert all_changes(store, since, meanwhile) == ids


# Reading


def test_decimals_follow_the_orders_currency_and_not_the_stores_setting(woo, store):
    woo.decimals = 0
    assert store.read(str(woo.load(sample("order-inclusive-mixed")))).sale.total == 6477
    woo.currency, woo.decimals = "KWD", 3
    id = order_in(woo, {"MUG": 1}, shipping=["1.005"])
    woo.decimals = 2
    assert store.read(id).sale.total == 9990 + 1196


def test_an_order_that_cannot_be_translated_says_why(woo, store):
    with pytest.raises(Unreadable, match="POINTS"):
        store.read(order_in(woo, currency="POINTS"))
    with pytest.raises(Unreadable, match="billing"):
        store.read(order_in(woo, billing="none"))


def test_products_and_variations_say_what_ships(woo, store):
    shirt = woo.add_product("SHIRT", "20.00", type="variable")["id"]
    woo.add_product("SHIRT-S", "20.00", parent_id=shirt)
    woo.add_product("SHIRT-PATTERN", "5.00", parent_id=shirt, virtual=True)
    sale = store.read(order_in(woo, {"SHIRT-S": 1, "SHIRT-PATTERN": 1, "EBOOK": 1, "MUG": 1})).sale
    assert [line.sku for line in sale.lines if line.requires_shipping] == ["SHIRT-S", "MUG"]


def test_only_money_that_the_store_has_is_a_payment(woo, store):
    for method, statuses, marks, expected in [
        ("labpay", ["pending"], {}, "waits"),
        ("labpay", ["failed"], {}, "waits"),
        ("bacs", ["on-hold"], {}, "waits"),
        ("bacs", ["on-hold", "processing"], {}, "transfer"),
        ("cod", ["processing"], {}, "accepted"),
        ("cod", ["processing", "completed"], {}, "cash_on_delivery"),
        ("stripe", ["on-hold"], {"_stripe_charge_captured": "no"}, "accepted"),
        ("stripe", ["processing"], {"_stripe_charge_captured": "yes"}, "card"),
        ("ppcp-gateway", ["processing"], {"_ppcp_paypal_captured": "false"}, "accepted"),
        ("ppcp-gateway", ["processing"], {"_stripe_charge_captured": "no"}, "paypal"),
        ("ppcp-gateway", ["processing"], {"_ppcp_paypal_captured": "true"}, "paypal"),
    ]:
        id = order_in(woo, method=method, status=statuses[0], meta_data=meta(**marks))
        woo.update(id, status=statuses[-1])
        order = store.read(id)
        seen = [payment.method for payment in order.payments] + ["accepted"] * order.accepted
        assert (seen or ["waits"]) == [expected], (method, statuses, marks)


def test_stripes_own_ids_come_along(woo, store):
    id = order_in(woo, method="stripe", transaction_id="ch_1", meta_data=meta(_stripe_intent_id="pi_1"))
    woo.refund(id, amount=100, meta_data=meta(_stripe_refund_id="re_1"))
    woo.refund(id, amount=100)
    woo.update(id, meta_data=meta(_stripe_refund_id="re_2"))
    order = store.read(id)
    assert [(one.provider, one.references) for one in order.payments] == [("stripe", ["pi_1", "ch_1"])]
    assert [refund.reference for refund in order.refunds] == ["re_1", "re_2"]


def test_parcels_of_the_stores_staff_are_read_but_not_their_drafts(woo, store):
    woo.has_fulfillments, id = True, str(woo.load(sample("order-coupon-fee")))
    woo.attached("fulfillments", id).append(sample("fulfillment")["response"])
    woo.add_fulfillment(int(id), meta(_items=[{"item_id": 9, "qty": 1}]), is_fulfilled=False)
    tracking = [{"tracking_provider": "UPS", "tracking_number": "1Z", "date_shipped": "1"}]
    woo.update(id, status="completed", meta_data=meta(_wc_shipment_tracking_items=tracking))
    found = [(one.units, one.carrier, one.tracking_number) for one in store.read(id).fulfilments]
    assert found == [({"8": 1}, "dhl", "TRACK123"), (None, "UPS", "1Z")]


# Writing


@pytest.mark.parametrize("feature", [False, True])
@pytest.mark.parametrize("faults", [["fail_after", "fail"], [None, "fail_after"]])
def test_a_parcel_is_written_once_wherever_the_answer_is_lost(woo, store, feature, faults):
    woo.has_fulfillments, id = feature, order_in(woo)
    order = store.read(id)
    store.write_parcel(order, parcel_of(order, count=1, last=False))
    assert woo.order(id)["status"] == "processing"
    woo.faults.next = list(faults)
    for _ in range(len(faults) + 1):
        if len((order := store.read(id)).fulfilments) < 2:
            try:
                store.write_parcel(order, parcel_of(order, "p2", count=2, number="T2"))
            except StoreUnavailable:
                continue
    line = order.sale.lines[0].external_id
    assert [(one.key, one.units) for one in store.read(id).fulfilments] == [("p1", {line: 1}), ("p2", {line: 2})]
    assert (woo.standing(id).tracking_numbers, woo.order(id)["status"]) == (["T1", "T2"], "completed")
    assert [kind for _, kind in woo.mails] == ["processing", *["fulfillment" if feature else "note"] * 2, "completed"]


@pytest.mark.parametrize("method", ["cod", "bacs"])
def test_completing_an_unpaid_order_does_not_come_back_as_a_payment(woo, store, method):
    order = store.read(id := order_in(woo, method=method))
    store.write_parcel(order, parcel_of(order))
    assert woo.order(id)["date_paid_gmt"]
    assert store.read(id).payments == []


@pytest.mark.parametrize("mails", [True, False])
def test_a_cancellation_restocks_and_is_told_once_if_the_store_mails(woo, store, mails):
    store.channel.store_mails, id = mails, order_in(woo)
    woo.faults.next = [None, "fail"]
    with pytest.raises(StoreUnavailable):
        store.write_cancellation(store.read(id))
    store.write_cancellation(store.read(id))
    assert (store.read(id).cancelled, woo.stock_of("MUG"), woo.standing(id).refunds) == (True, 50, [])
    assert [kind for _, kind in woo.mails] == ["processing"] + ["note"] * mails


def test_a_refund_is_divided_over_rates_and_shipping_lines_and_restocks_nothing(woo, store):
    woo.prices_include_tax = False
    woo.add_product("SYRUP", "10.00", stock=9, rates=[3, 4])
    order = store.read(id := order_in(woo, {"SYRUP": 2}, shipping=["3.00", "1.00"]))
    parts = [
        RefundedPart(line=order.sale.lines[0].external_id, quantity=1, amount=1150, tax=150),
        RefundedPart(line=None, amount=476, tax=76),
    ]
    store.write_refund(order, RefundOrder(key="r1", amount=1626, payment=id, parts=parts))
    [made] = woo.attached("refunds", id)
    items = [*made["line_items"], *made["shipping_lines"]]
    found = [(item["total"], [tax["total"] for tax in item["taxes"]]) for item in items]
    assert found == [("-10.00", ["-0.50", "-1.00"]), ("-3.00", ["-0.57"]), ("-1.00", ["-0.19"])]
    assert [(one.key, one.amount, one.parts) for one in store.read(id).refunds] == [("r1", 1626, parts)]
    assert (woo.standing(id).paid_back, woo.stock_of("SYRUP")) == (1626, 7)


def test_a_refund_that_the_store_turns_down_is_refused_and_one_paid_by_hand_is_recorded(woo, store):
    card, transfer = order_in(woo), order_in(woo, method="bacs", status="processing")
    woo.gateway = ["decline"]
    for id, amount, said in [(card, 100, "Declined"), (card, 9999, "Invalid refund"), (transfer, 100, "not support")]:
        with pytest.raises(StoreRefused, match=said):
            store.write_refund(store.read(id), RefundOrder(key="r1", amount=amount, payment=id))
        assert store.read(id).refunds == []
    store.write_refund(store.read(card), RefundOrder(key="r2", amount=100, payment="", through_gateway=False))
    assert (woo.standing(card).refunds, woo.standing(card).paid_back) == ([100], 0)


def test_a_refund_during_which_php_died_is_known_as_ours_and_uncertain(woo, store):
    woo.gateway, id = ["crash"], order_in(woo)
    with pytest.raises(StoreUnavailable, match="critical error"):
        store.write_refund(store.read(id), RefundOrder(key="r1", amount=100, payment=id))
    with pytest.raises(StoreUnavailable, match="under way"):
        store.read(id)
    woo.attached("refunds", id)[0]["date_created_gmt"] = "2020-01-01T00:00:00"
    assert [(one.key, one.state) for one in store.read(id).refunds] == [("r1", "uncertain")]


def test_a_refund_by_staff_does_not_count_while_its_gateway_may_still_decline(woo, store):
    woo.refund(id := order_in(woo), amount=100, api_refund=False)
    assert len(store.read(id).refunds) == 1
    woo.order(id)["date_modified_gmt"] = "2020-01-01T00:00:00"
    with pytest.raises(StoreUnavailable, match="under way"):
        store.read(id)


def test_a_refund_of_everything_cancels_an_open_order_unless_it_was_our_goodwill(woo, store):
    theirs, ours, cancelled = (order_in(woo) for _ in range(3))
    woo.update(theirs, status="refunded")
    woo.cancel(cancelled)
    for id in ours, cancelled:
        store.write_refund(store.read(id), RefundOrder(key="r1", amount=3487, payment=id))
    assert {woo.order(id)["status"] for id in (theirs, ours, cancelled)} == {"refunded"}
    assert [store.read(id).cancelled for id in (theirs, ours, cancelled)] == [True, False, True]


# Stock


def test_stock_goes_to_products_and_variations_that_count_it(woo, store):
    shirt = woo.add_product("SHIRT", "20.00", stock=9, type="variable")["id"]
    woo.add_product("SHIRT-S", "20.00", parent_id=shirt, stock=5)
    woo.add_product("SHIRT-L", "20.00", parent_id=shirt, manage_stock="parent", stock_quantity=9)
    woo.add_product("A,B & ü+", "1.00", stock=-2)
    levels = store.read_stock(["MUG", "BOOK", "vase", "EBOOK", "SHIRT-S", "SHIRT-L", "A,B & ü+", "NONE"])
    assert {one.sku: one.available for one in levels} == {"MUG": 50, "BOOK": 50, "SHIRT-S": 5, "A,B & ü+": -2}
    order_in(woo, {"BOOK": 1})
    store.write_stock(dict.fromkeys(levels, 7))
    assert [woo.stock_of(sku) for sku in ("MUG", "BOOK", "SHIRT-S", "A,B & ü+", "SHIRT")] == [7, 49, 7, 7, 9]


def test_an_error_inside_a_batch_is_not_taken_for_success(woo, store):
    woo.product("MUG")["broken"] = True
    with pytest.raises(StoreRefused, match="MUG: Invalid ID"):
        store.write_stock(dict.fromkeys(store.read_stock(["MUG", "BOOK"]), 7))
    assert woo.stock_of("BOOK") == 7
