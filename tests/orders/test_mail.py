import email
import email.policy
from dataclasses import replace

import pytest
from aiosmtpd.controller import Controller

from actors import Attempt
from actors.models import DeadLetter, OutboxJob
from actors.testing import drain
from actors.workers.claims import sharing
from orders import messages as m
from orders.jobs import SendMail
from orders.models import SentMail, Shop
from orders.services.configuration import configure
from tests.orders.cast import SHOP, in_state, paid, place, send, units, whole
from trials.rig.processes import spare_port


def subjects(mailoutbox):
    drain()
    return [mail.subject for mail in mailoutbox]


def test_a_customer_hears_of_each_step_from_the_shops_sender(shop, mailoutbox):
    configure(SHOP, 'time_zone = "Asia/Tokyo"\n[methods.transfer]\ninstructions = "Pay to account 12."')
    order = send(place(reference="1001", payment_method="transfer", name="O'Neil <&> {{ 7 }}"), m.RequestPayment())
    drain()
    send(order, m.Pay(1500), m.Ship("DHL", "T1", units(order, 1)))
    send(place(reference="1002"), m.Cancel("Suspected fraud"))
    assert sorted(subjects(mailoutbox)) == [
        "Order 1001 is on its way",
        "Order 1002 has been cancelled",
        "Please pay for order 1001",
        "We have your payment for order 1001",
    ]
    bodies = "".join(mail.body for mail in mailoutbox)
    for text in "Hello O'Neil <&> {{ 7 }},", "EUR 15.00", "JST", "Pay to account 12.", "1 x Mug", "T1 (DHL)":
        assert text in bodies
    assert "fraud" not in bodies
    assert {(mail.from_email, *mail.to) for mail in mailoutbox} == {("Acme <orders@acme.example>", "ada@example.com")}


def test_a_shop_can_reword_one_mail_and_turn_another_off(shop, mailoutbox):
    configure(SHOP, '[mail.paid]\nsubject = "Danke, {{ name }}"\nbody = "{{ paid }}"\n[mail.shipped]\nenabled = false')
    send(paid(name="Ada\nBcc: x@example.com"), m.Ship())
    assert (subjects(mailoutbox), mailoutbox[0].body) == (["Danke, Ada Bcc: x@example.com"], "EUR 15.00\n")


def test_the_request_and_the_thanks_show_what_was_bought_and_its_tax(shop, mailoutbox):
    order = send(whole(shipping_method="Express"), m.RequestPayment())
    drain()
    send(order, m.Pay(21410))
    drain()
    bought = """

  1 x Book: EUR 100.00
  2 x Lamp: EUR 100.00
  Shipping (Express): EUR 10.00
  Discount: -EUR 20.00
  Tax at 7%: EUR 7.00
  Tax at 19%: EUR 17.10

  Total: EUR 214.10

"""
    assert [bought in mail.body for mail in mailoutbox] == [True, True]


def test_tax_that_the_prices_hold_stands_below_the_total_and_so_does_a_credit(shop, mailoutbox):
    send(whole(prices_include_tax=True), m.Credit("Late", 1000), m.RequestPayment())
    drain()
    said = " ".join(mailoutbox[0].body.split())
    assert (
        "Discount: -EUR 20.00 Total: EUR 190.00 Includes tax at 7%: EUR 7.00 Includes tax at 19%: EUR 17.10 "
        "Credited: -EUR 10.00 Please pay EUR 180.00"
    ) in said


def test_a_shops_text_can_use_the_whole_order(shop, mailoutbox):
    body = (
        "{% if locale == 'de' %}Hallo{% endif %}|{{ shipping_address }}|{{ billing_address }}|{{ note }}|{{ vat_id }}|"
        "{{ metadata.gift }}|"
        "{% for l in lines %}{{ l.quantity }} {{ l.amount }} {{ l.tax }} {{ l.tax_rate }}{% endfor %}"
    )
    configure(SHOP, f'[mail.shipped]\nbody = "{body}"')
    order = whole(locale="de", note="{{ paid }}", vat_id="DE1", metadata={"gift": "yes"})
    send(order, m.Accept(), m.Ship(lines=units(order, 1, at=1)))
    drain()
    assert mailoutbox[0].body == "Hallo|1 Main St\n10115 Berlin\nDE||{{ paid }}|DE1|yes|1 EUR 47.60 EUR 7.60 19\n"


def test_nobody_is_thanked_for_paying_nothing(shop, mailoutbox):
    free = send(place(discount=1500), m.RequestPayment())
    waived = send(place(), m.RequestPayment(), m.Credit("On the house", 1500))
    assert (free.status, waived.status, subjects(mailoutbox)) == ("PAID", "PAID", [])


def test_nobody_is_asked_to_pay_an_order_that_is_paid_by_the_time_the_mail_leaves(shop, mailoutbox):
    order = send(in_state("AWAITING_PAYMENT"), m.Pay(1500))
    assert subjects(mailoutbox) == [f"We have your payment for order {order.key}"]


def test_no_refund_is_promised_once_a_reorder_has_taken_the_money(shop, mailoutbox):
    send(paid(), m.Cancel("Wrong address"), m.Reorder("again"))
    assert [subject for subject in subjects(mailoutbox) if "refund" in subject] == []


def test_an_order_without_an_address_queues_no_mail(shop):
    paid(email="")
    assert not OutboxJob.objects.exists()


def test_a_job_that_runs_again_sends_nothing_new_unless_its_record_was_lost(shop, mailoutbox):
    order = paid()
    attempt = Attempt(str(OutboxJob.objects.get().idempotency_key), 1, "orders.Order", SHOP, order.key, 1)
    for number in 1, 2:
        with sharing(list):
            SendMail("paid").run(replace(attempt, number=number))
    assert len(mailoutbox) == 1
    SentMail.objects.all().delete()
    drain()
    assert {mail.message()["Message-ID"] for mail in mailoutbox} == {SentMail.objects.get().message_id}


def test_without_a_mail_server_each_mail_is_a_private_file(shop, mail_folder):
    paid(name="Zoë")
    drain()
    (path,) = mail_folder.iterdir()
    assert "Hello Zoë" in email.message_from_bytes(path.read_bytes(), policy=email.policy.default).get_content()
    assert mail_folder.stat().st_mode & 0o777 == 0o700


class MailServer:
    def __init__(self):
        self.replies, self.received, self.senders = [], [], []
        self.refusals = {}
        #: How many mails one connection may bring, and the code for any more.
        self.refuse_after, self.most_on_a_connection = (100, 421), 0
        self.most_contents = 100

    async def handle_MAIL(self, server, session, envelope, address, options):
        session.mails = getattr(session, "mails", 0) + 1
        self.most_on_a_connection = max(self.most_on_a_connection, session.mails)
        if session.mails > self.refuse_after[0]:
            return f"{self.refuse_after[1]} Too many mails on this connection"
        envelope.mail_from = address
        self.senders.append(address)
        return f"{self.refusals.get('MAIL', 250)} {address}"

    async def handle_RCPT(self, server, session, envelope, address, options):
        envelope.rcpt_tos.append(address)
        return f"{self.replies.pop(0) if self.replies else 250} {address}"

    async def handle_DATA(self, server, session, envelope):
        if session.mails > self.most_contents:
            return "554 Too many mails on this connection"
        if code := self.refusals.get("DATA"):
            return f"{code} No mail for {envelope.rcpt_tos[0]}"
        self.received.append(envelope.content)
        return "250 OK"


@pytest.fixture
def smtp(settings):
    port = spare_port()
    settings.EMAIL_BACKEND = "django.core.mail.backends.smtp.EmailBackend"
    settings.EMAIL_HOST, settings.EMAIL_PORT = "127.0.0.1", port
    controller = Controller(MailServer(), hostname="127.0.0.1", port=port)
    controller.start()
    yield controller.handler
    controller.stop()


def test_a_mail_server_that_is_busy_gets_the_mail_later(shop, smtp, clock):
    smtp.replies = [451]
    paid()
    drain()
    assert (smtp.received, SentMail.objects.count()) == ([], 0)
    clock.advance(seconds=5)
    drain()
    assert SentMail.objects.get().message_id.encode() in smtp.received[0]


def test_a_refused_recipient_is_a_dead_letter_that_goes_to_the_corrected_address(shop, smtp):
    smtp.replies = [550]
    order = paid(email="typo@example.com")
    drain()
    assert "typo" not in DeadLetter.objects.get().error
    send(order, m.EditAddress(email="ada@example.com"))
    DeadLetter.objects.get().replay()
    drain()
    assert b"To: ada@example.com" in smtp.received[0]


@pytest.mark.parametrize(
    ("step", "code", "ends_as"),
    [
        ("DATA", 554, DeadLetter),
        ("DATA", 552, DeadLetter),
        ("MAIL", 553, DeadLetter),
        ("DATA", 451, OutboxJob),
        ("MAIL", 530, OutboxJob),
    ],
)
def test_only_a_refusal_for_good_is_dead_at_once_and_none_quotes_an_address(shop, smtp, step, code, ends_as):
    smtp.refusals[step] = code
    paid()
    drain()
    (failed,) = [*DeadLetter.objects.all(), *OutboxJob.objects.all()]
    assert (type(failed), failed.attempts, str(code) in failed.error, "@" in failed.error) == (ends_as, 1, True, False)


@pytest.mark.parametrize("name", ["Bücher", "Bücher, Größen & Söhne " * 8])
def test_domains_need_not_be_ascii(shop, smtp, name):
    configure(SHOP, f'name = "{name}"\nsender = "orders@bücher.example"')
    paid(email="ada@straße.example")
    drain()
    mail = email.message_from_bytes(smtp.received[0], policy=email.policy.default)
    assert smtp.senders == [mail["From"].addresses[0].addr_spec] == ["orders@xn--bcher-kva.example"]
    assert mail["To"] == "ada@xn--strae-oqa.example"


@pytest.mark.parametrize("sender", ["büro@acme.example", "\u017fales@acme.example", "orders@\u2603.example"])
def test_a_sender_that_smtp_cannot_carry_is_refused_and_one_that_is_stored_says_so(shop, sender):
    with pytest.raises(ValueError, match=r"^sender: "):
        configure(SHOP, f'sender = "{sender}"')
    Shop.objects.update(sender=sender)
    paid()
    drain()
    assert "The shop's sender cannot be used" in DeadLetter.objects.get().error
