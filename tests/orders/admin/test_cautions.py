"""Staff are told of what is allowed and looks wrong, and can mail a customer again."""

import pytest
from django.core.mail.backends.locmem import EmailBackend

from actors.models import DeadLetter
from actors.testing import drain
from orders import messages as m
from orders.refusals import NoEmail, NothingToMail
from orders.services.configuration import configure
from orders.services.mail import Undeliverable
from tests.orders.admin.staff import ORDERS, Staff, text
from tests.orders.cast import SHOP, in_state, line, paid, place, send, units


class RefusesTypos(EmailBackend):
    def send_messages(self, messages):
        if "typo" in messages[0].to[0]:
            raise Undeliverable("The mail server refused the recipient with code 550.")
        return super().send_messages(messages)


@pytest.fixture
def support(shop, settings):
    settings.EMAIL_BACKEND = f"{__name__}.RefusesTypos"
    configure(SHOP, '[methods.transfer]\ninstructions = "Pay to account 12."')
    return Staff("support", shop)


def requested(**fields):
    order = in_state("AWAITING_PAYMENT", **{"payment_method": "transfer", "reference": "1001"} | fields)
    drain()
    return order


def recipients(mailoutbox):
    drain()
    return [mail.to[0] for mail in mailoutbox]


def test_a_request_to_a_refused_address_is_queued_until_support_has_sent_it_again(support, mailoutbox):
    order = requested(email="typo@example.com")
    assert "could not be delivered" in text(support.order(order))
    support.do(order, "edit_address", email="ada@example.com")
    assert support.listed(queue="cannot_pay") == ["1001"]
    support.do(order, "resend_mail")
    assert (recipients(mailoutbox), mailoutbox[0].subject) == (["ada@example.com"], "Please pay for order 1001")
    assert (support.listed(queue="cannot_pay"), DeadLetter.objects.count()) == ([], 0)
    assert "payment request" not in text(support.order(order)).partition("Timeline")[0]


@pytest.mark.parametrize("first", ["", "adda@example.com"])
def test_a_corrected_address_is_pointed_out_until_the_request_has_gone_there(support, mailoutbox, first):
    order = requested(email=first)
    assert support.listed(queue="cannot_pay") == ([] if first else ["1001"])
    assert ("has no e-mail address" in text(support.order(order))) == (not first)
    assert "No payment request has gone to the new" in text(support.do(order, "edit_address", email="ada@example.com"))
    assert support.listed(queue="cannot_pay") == ["1001"]
    assert "No payment request has gone to the new" not in text(support.do(order, "resend_mail"))
    assert recipients(mailoutbox)[-1] == "ada@example.com"


@pytest.mark.parametrize(
    ("settings_file", "told"),
    [
        ("", True),
        ('[mail.payment_request]\nbody = "Bitte zahlen. {{ instructions }}"', True),
        ('[mail.payment_request]\nbody = "Bitte auf Konto 12 zahlen."', False),
        ("[mail.payment_request]\nenabled = false", False),
        ('[methods.invoice]\ninstructions = "Pay to account 12."', False),
    ],
)
def test_a_request_that_does_not_say_how_to_pay_is_pointed_out_before_and_after(manager, settings_file, told):
    configure(SHOP, settings_file)
    order = place(reference="1001", payment_method="invoice")
    assert ("neither a link nor instructions" in manager.preview(order, "request_payment")) == told
    assert ("neither a link nor instructions" in text(manager.order(send(order, m.RequestPayment())))) == told
    assert manager.listed(queue="cannot_pay") == ["1001"] * told


def test_new_instructions_leave_an_order_in_the_queue_until_its_customer_has_had_them(support, mailoutbox):
    order = requested(payment_method="invoice")
    configure(SHOP, '[methods.invoice]\ninstructions = "Pay to account 34."')
    assert support.listed(queue="cannot_pay") == ["1001"]
    support.do(order, "resend_mail")
    drain()
    assert (support.listed(queue="cannot_pay"), "account 34" in mailoutbox[-1].body) == ([], True)


def test_each_mail_that_is_still_true_can_be_sent_again_and_no_other(shop, mailoutbox):
    order = paid(reference="1001")
    send(order, m.Ship("DHL", "T1", units(order, 1)), m.Ship("DHL", "T2"), m.Refund("Late", 100))
    drain()
    first = [(mail.subject, mail.body) for mail in mailoutbox]
    mailoutbox.clear()
    send(order, m.ResendMail("paid"), m.ResendMail("shipped"), m.ResendMail())
    drain()
    assert [(mail.subject, mail.body) for mail in mailoutbox] == first
    for kind in "payment_request", "cancelled":
        with pytest.raises(NothingToMail, match="Those that do: paid, shipped, refund"):
            send(order, m.ResendMail(kind))


def test_no_mail_is_sent_again_to_nobody_or_against_the_shops_setting(shop):
    configure(SHOP, "[mail.paid]\nenabled = false")
    with pytest.raises(NoEmail):
        send(paid(email=""), m.ResendMail())
    with pytest.raises(NothingToMail, match="turned off"):
        send(paid(), m.ResendMail())


def test_a_customer_who_pays_the_mailed_amount_of_an_order_that_has_grown_hears_what_is_left(support, mailoutbox):
    order = requested()
    send(order, m.EditLines([m.NewQuantity(order.lines[0].id, 4)]), m.RecordPayment(1500, "transfer", "bank-1"))
    send(order, m.RecordPayment(1500, "transfer", "bank-1"))
    drain()
    assert [mail.subject for mail in mailoutbox] == ["Please pay for order 1001", "Please pay the rest for order 1001"]
    assert "We have received EUR 15.00, and EUR 5.00 is left to pay." in mailoutbox[1].body


def test_a_shipped_orders_slip_says_that_it_is_a_copy(manager):
    slips = {state: text(manager.get(f"{ORDERS}{in_state(state).id}/slip/")) for state in ("PAID", "SHIPPED")}
    assert ("Do not" in slips["PAID"], "A copy. Do not pack: this was sent on" in slips["SHIPPED"]) == (False, True)


@pytest.mark.parametrize("address", [None, m.Address(name="Ada", country="DE")])
def test_an_order_with_no_address_says_so_wherever_it_is_about_to_ship(manager, address):
    order = paid(reference="1001", shipping_address=address)
    for path in "change", "do/ship", "slip":
        assert "The order has no shipping address." in text(manager.get(f"{ORDERS}{order.id}/{path}/"))
    assert "No address" in text(manager.get(ORDERS))
    picking = manager.post(ORDERS, {"action": "pick_list", "_selected_action": order.id})
    assert "No shipping address: 1001" in text(picking)
    download = place(line(requires_shipping=False), shipping_address=address)
    assert "shipping address." not in text(manager.order(download))


def test_one_tracking_number_on_two_orders_is_pointed_out_before_and_after(manager, other_shop):
    first, second = paid(reference="1001"), paid(reference="1002")
    send(paid(reference="theirs", shop=other_shop.slug), m.Ship("DHL", "JD0146"))
    send(first, m.Ship("DHL", "JD0146"))
    assert "is also on" not in manager.preview(second, "ship", tracking_number="JD0147")
    assert "is also on a parcel of order 1001." in manager.preview(second, "ship", tracking_number="jd 0146")
    send(second, m.Ship("DHL", "jd 0146"))
    assert "Tracking number JD0146 is also on a parcel of order 1002." in text(manager.order(first))


@pytest.mark.parametrize("path", ["/pay", "/pay/", "/pay/12", "/pay/12.abc", "/pay/12.abc/).", "/pay/x/y/z/"])
def test_a_bad_pay_link_gets_our_page(client, db, path):
    page = client.get(path, follow=True)
    assert (page.status_code, "We do not know this link" in page.text) == (404, True)
