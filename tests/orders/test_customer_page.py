"""The page behind the link in a customer's mail."""

import logging
import re
from collections import Counter

import pytest
from django.db import connection
from django.test import Client

from actors.testing import drain
from config.runtime.logs import JsonLines
from orders import carriers, links
from orders import messages as m
from orders.api import throttles
from orders.models import Order, Shop
from orders.public import order_page
from tests.orders.admin.staff import Staff, text
from tests.orders.cast import Api, in_state, paid, place, send, units, whole

pytestmark = pytest.mark.usefixtures("shop")


def link(order):
    return links.order_url(order.id, order.token, order.customer.email)


def page(order):
    return text(Client().get(link(order)))


def test_each_mail_links_to_the_page_which_is_kept_to_itself(client, mailoutbox):
    order = place()
    for command in m.RequestPayment(), m.Pay(1500), m.Ship("UPS", "1Z 99"), m.Refund("Late", 100):
        send(order, command)
        drain()
    assert [re.findall(r"See your order: (\S+)", mail.body) for mail in mailoutbox] == [[link(order)]] * 4
    assert "Follow it: https://www.ups.com/track?tracknum=1Z99\n" in mailoutbox[2].body
    answer = client.get(link(order))
    assert (answer["Referrer-Policy"], answer["X-Robots-Tag"]) == ("no-referrer", "noindex, nofollow")
    assert "no-store" in answer["Cache-Control"]
    assert not answer.cookies
    assert 'href="https://www.ups.com/track?tracknum=1Z99"' in answer.text
    assert client.get(link(order) + ").")["Location"] == client.get(link(order)[:-1])["Location"]
    assert client.get(link(order)[:-1], follow=True).status_code == 200
    record = logging.makeLogRecord({"msg": "GET %s", "args": (link(order),)})
    assert link(order).split(".")[-1][:-1] not in JsonLines().format(record)


def test_it_shows_the_money_and_the_parcels_and_nothing_that_staff_typed():
    order = whole(note="secret", metadata={"risk": "secret"}, name="<b>Ada</b>")
    send(order, m.Pay(order.total), m.AddNote("secret"), m.Ship("Pigeon", "P1", units(order, 1)))
    send(order, m.Refund("secret", lines=units(order, 1, at=1)), m.Hold("secret", "secret"))
    answer = Client().get(link(order))
    assert not re.search(r"secret|\bhold|<b>", answer.text)
    for said in (
        "Part of your order has been sent",
        "with Pigeon 1 × Book Tracking number: P1",
        "2 × Lamp1 cancelledEUR 100.00",
        "ShippingEUR 10.00 Discount\N{MINUS SIGN}EUR 20.00 Tax at 7%EUR 7.00 Tax at 19%EUR 17.10 TotalEUR 214.10",
        "Taken off the price\N{MINUS SIGN}EUR 47.60 PaidEUR 214.10 Refund on its wayEUR 47.60",
    ):
        assert said in text(answer)


def test_it_says_where_each_order_stands():
    said = {
        "NEW": "We have your order",
        "AWAITING_PAYMENT": "EUR 15.00 to pay by",
        "ACCEPTED": "We are preparing your order EUR 15.00 to pay",
        "SHIPPED": "Your order is on its way",
        "DELIVERED": "Delivered on",
        "CANCELLED": "Your order has been cancelled",
        "RETURNED": "3 returned",
    }
    for state, words in said.items():
        assert words in page(in_state(state))


def test_a_refund_that_awaits_approval_is_not_promised(shop):
    Shop.objects.update(second_person_above="EUR 1")
    order = paid()
    Staff("finance", shop).do(order, "refund", amount="5", reason="Late")
    assert order.refunds[0].awaits_approval
    assert "5.00" not in page(order).replace("15.00", "")


def test_a_link_opens_one_order_and_only_while_it_is_that_customers(client):
    order, other, reborn = place(), place(), place()
    signature = link(order).split(".")[-1]
    guesses = [f"/order/{other.id}.{signature}", f"/order/{10**18 - 1}.{signature}", "/order/", "/order/%00/"]
    guesses.append(links.payment_url(order.id, order.token).replace("/pay/", "/order/"))
    mistyped, of_earlier_order = link(other), link(reborn)
    send(other, m.EditAddress(email="ada@example.org"))
    with connection.cursor() as cursor:  # As when its id is given out again after a restore.
        cursor.execute("update orders_order set token = 'another' where id = %s", [reborn.id])
    assert {client.get(url).status_code for url in [*guesses, mistyped, of_earlier_order]} == {404}
    assert [client.get(link(each)).status_code for each in (order, other)] == [200, 200]
    before = link(order)
    send(order, m.Erase())
    assert {client.get(url).status_code for url in (before, link(Order.objects.get(id=order.id)))} == {404}


def test_only_staff_who_may_request_a_return_get_the_link(shop):
    order = place()
    assert [link(order) in Staff(role, shop).order(order).text for role in ("support", "viewer")] == [True, False]


def test_too_many_visits_are_refused_and_wrong_links_lock_no_customer_out(client, monkeypatch):
    counts = Counter()
    monkeypatch.setattr(throttles.PerMinute, "counts", lambda self: counts)
    monkeypatch.setattr(order_page, "VISITS_A_MINUTE", 2)
    assert [client.get(f"/order/{at}.x/").status_code for at in range(3)] == [404, 404, 429]
    order = place()
    answers = [client.get(link(order)) for _ in range(3)]
    assert [answer.status_code for answer in answers] == [200, 200, 429]
    assert 1 <= int(answers[-1]["Retry-After"]) <= 60


@pytest.mark.parametrize(
    ("carrier", "country", "host"),
    [
        ("dhl paket", "DE", "www.dhl.de"),
        ("DHLExpress", "FR", "www.dhl.com"),
        ("FedEx Ground", "US", "www.fedex.com"),
        ("royal_mail", "GB", "www.royalmail.com"),
        ("USPS", "", "tools.usps.com"),
        ("Upstate Couriers", "US", None),
        ("Hermes", "FR", None),
    ],
)
def test_a_carrier_is_known_as_people_write_it(carrier, country, host):
    url = carriers.tracking_url(carrier, "A/1 &b", country)
    assert re.fullmatch(rf"https://{host}/.*A%2F1%26b" if host else "", url)
    assert carriers.tracking_url(carrier, " ", country) == ""


def test_a_key_that_may_ask_for_a_return_gets_the_link(shop, other_shop, api):
    order = place(reference="A/1")
    path = f"orders/{order.id}/customer_page/"
    storefront = Api(shop, scopes=["orders"])
    assert storefront.get("orders/by-reference/customer_page/?reference=A%2F1").json() == {"url": link(order)}
    others = Api(shop, scopes=["fulfilment", "stock"]), Api(shop, read_only=True), Api(other_shop)
    assert [one.get(path).status_code for one in others] == [403, 403, 404]
    api.post("customers/erase/", {"reference": "A/1"})
    assert storefront.get(path).json()["code"] == "ERASED"
