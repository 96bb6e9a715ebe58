import email
import email.policy
import json
import re
from io import BytesIO, StringIO, TextIOWrapper
from pathlib import Path

import pytest
from django.conf import settings
from django.core.management import CommandError, call_command
from django.db import connection
from django.utils import timezone
from msgspec import inspect

from actors.models import DeadLetter
from actors.testing import drain
from actors.validation import reader, unwrap, validated
from orders import details
from orders import messages as m
from orders.files.loaders import unmatched
from orders.mentions import Person
from orders.models import BulkRun, Entry, Order, PaymentAttempt, PaymentClaim, UnmatchedPayment, Upload
from orders.services.audit import audit
from orders.services.configuration import configure
from orders.services.erasure import erase, erase_customer, find
from tests.orders.admin.staff import ORDERS, Staff, text
from tests.orders.cast import ORDER_BODY, SHOP, Api, in_state, line, paid, place, send, units
from tests.orders.files.desk import load


def marked(hint):
    """A value of that type with the secret in each of its parts, so that a new detail is covered unasked."""
    kind = unwrap(inspect.type_info(hint))[0]
    if isinstance(kind, inspect.DataclassType):
        return {field.name: "Zebulon" for field in kind.fields}
    return {"zebulon": "Zebulon"} if isinstance(kind, inspect.DictType) else "Zebulon@example.com"


CUSTOMER = {name: marked(reader(details.Details).declared[name][0]) for name in details.PERSONAL}
LINES = [ORDER_BODY["lines"][0] | {"tax": 285, "tax_rate": "19", "metadata": {"engraving": "For Zebulon"}}]
THEIR_ORDER = ORDER_BODY | CUSTOMER | {"lines": LINES, "prices_include_tax": True, "shipping_method": "Express"}
THEIR_MESSAGE = {name: value for name, value in THEIR_ORDER.items() if name != "reference"}


def places_that_know(secret="zebulon"):
    """Reads every column of every table, and the mail folder, so that a new one cannot be forgotten."""
    columns = """select table_schema, table_name, column_name, udt_name from information_schema.columns
                 where table_schema not in ('pg_catalog', 'information_schema')"""
    with connection.cursor() as cursor:
        probes = [
            f"""select '{table}.{column}' from "{schema}"."{table}"
                where {f"encode({column}, 'escape')" if kind == "bytea" else f'"{column}"::text'} ~* '{secret}'"""
            for schema, table, column, kind in cursor.execute(columns).fetchall()
            if not kind.startswith(("int", "bool", "timestamp", "float"))
        ]
        places = {place for (place,) in cursor.execute(" union ".join(probes)).fetchall()}
    for path in Path(settings.DATA_DIR).glob("mail/*"):
        mail = email.message_from_bytes(path.read_bytes(), policy=email.policy.default)
        places |= {"mail"} if re.search(secret, f"{mail.items()} {mail.get_content()}", re.IGNORECASE) else set()
    return places


@pytest.fixture(autouse=True)
def _own_mail_folder(mail_folder):
    pass


def statement(*rows):
    """Each row is a payer, a text and an amount."""
    cells = [f'2024-03-0{day},"{payer}","{said}",{amount},EUR' for day, (payer, said, amount) in enumerate(rows, 1)]
    load("payments", "\n".join(["date,payer,purpose,amount,currency", *cells]))
    return list(UnmatchedPayment.objects.order_by("id"))


def payers():
    return list(UnmatchedPayment.objects.order_by("id").values_list("payer", flat=True))


def park(key, name, body):
    envelope = {"actor": "orders.Order", "tenant": SHOP, "key": key, "name": name, "body": body}
    failure = {"error": "ValueError: Zebulon", "attempts": 5, "resend": {"sender": ""}, "created_at": timezone.now()}
    return DeadLetter.objects.create(**envelope, **failure)


def test_erasing_leaves_no_trace_of_the_customer_and_all_of_the_money(api, mail_folder):
    configure(SHOP, '[mail.paid]\nbody = "{{ note }} {{ billing_address }}"')
    order = Order.objects.get(id=api.post("orders/", THEIR_ORDER, idempotency_key="new").json()["id"])
    api.command(order, "hold", {"reason": "Call Zebulon"}, idempotency_key="hold")
    moved = m.Address(line1="2 Zebulon Way", country="AT")
    send(order, m.Pay(1500), m.EditAddress(moved, billing_address=moved), m.AddNote("Zebulon called"))
    send(order, m.Credit("Zebulon haggled", 100))
    drain()
    order.self_ref.tell(m.Release(1))
    order.self_ref.tell(m.WriteOff("For Zebulon"))
    order.self_ref.tell(validated(m.Create, THEIR_MESSAGE))
    send(order, m.Cancel("Zebulon asked"), m.Reorder("1001-2"))
    park(order.key, "create", THEIR_MESSAGE)
    report = {"provider": "stripe", "kind": "paid", "status": "applied", "report": {}, "payload": json.dumps(CUSTOMER)}
    order.shop.incoming_messages.create(order=order, **report)
    order.self_ref.tell(m.AddNote("Zebulon is waiting"))
    journal = list(Entry.objects.order_by("order", "number").values())
    Upload(shop=order.shop, kind="orders", name="x.csv", options={}).save_with(BytesIO(b"name\nZebulon"))
    account = order.shop.provider_accounts.create(provider="stripe")
    PaymentAttempt.objects.create(account=account, order=order, amount=1, customer="cus_Zebulon")
    assert places_that_know() >= {
        *("mail", "orders_uploadpart.content", "orders_paymentattempt.customer", "orders_customer.metadata"),
        *("actors_receipt.outcome", "actors_letter.body", "orders_historicalorder.history_changes"),
    }

    assert api.post("customers/erase/", {"email": "zebulon@EXAMPLE.com"}).json() == {"orders": 2}
    assert places_that_know() == set()
    drain()

    assert (places_that_know(), list(mail_folder.iterdir()), list(audit())) == (set(), [], [])
    assert (send(order).status, order.paid, order.refunded) == ("CANCELLED", 1500, 1500)
    assert list(Entry.objects.order_by("order", "number").values()) == journal
    first = order.as_of(version=0)
    assert (first.customer.name, first.lines[0].metadata, first.customer.shipping_method) == ("", {}, "Express")
    assert api.get("orders/?q=zebulon").json()["results"] == []
    retry = api.post("orders/", THEIR_ORDER, idempotency_key="new")
    assert (retry.status_code, retry.json()["email"], Order.objects.count()) == (201, "", 2)


def test_messages_that_have_reached_no_order_of_theirs_forget_the_customer_too(shop):
    other, theirs = place(reference="taken"), validated(m.Create, THEIR_MESSAGE)
    other.self_ref.tell(theirs)
    drain()
    Order.ref("queued", tenant=SHOP).tell(theirs)
    parked = park("parked", "create", THEIR_MESSAGE), park("taken", "edit_address", {"email": CUSTOMER["email"]})
    assert places_that_know() == {
        "actors_ignored.body",
        "actors_letter.body",
        "actors_deadletter.body",
        "actors_deadletter.error",
    }

    erase_customer(SHOP, "zebulon@example.com")

    assert places_that_know() == set()
    for letter in parked:
        DeadLetter.objects.get(id=letter.id).replay()
    drain()
    assert dict(Order.objects.values_list("key", "total")) == {"taken": 1500, "queued": 1500, "parked": 1500}
    assert send(other).customer.email == "ada@example.com"


@pytest.mark.parametrize(
    ("written", "code"),
    [("de", "DE"), ("Österreich", "AT"), ("USA", "US"), ("日本", "JP"), ("", ""), ("c/o Zebulon, Germany", "ZZ")],
)
def test_only_a_countrys_code_reaches_the_journal_which_cannot_be_erased(shop, written, code):
    place(shipping_address=m.Address(country=written))
    assert Entry.objects.get().country == code


THEM = {"email": "zebulon@example.com", "name": "Zebulon Pike"}


@pytest.mark.parametrize(
    ("name", "typed", "struck"),
    [
        ("Zebulon Pike", "PIKE,ZEBULON/1001", "[erased],[erased]/1001"),
        ("Zebulon Pike", "(Zebulon Pike's) pikes", "([erased] [erased]'s) pikes"),
        ("Zebulon Pike", "ZEBULONPIKE1001", "[erased]1001"),
        ("Zebulon Pike", "Zebulon Smith", None),
        ("Zebulon", "Zebulon Smith", None),
        ("Jörg Strauß", "JOERG STRAUSS, danke", "[erased] [erased], danke"),
        ("Seán O\u2019Brien", "Sean OBrien", "[erased] [erased]"),
        ("Li Wu", "from WU, LI.", "from [erased], [erased]."),
        ("Li Wu", "id 3li4wu5", None),
        ("山田太郎", "山田太郎様より", "[erased]様より"),
        ("ann@example.com", "<ANN@example.com>.", "<[erased]>."),
        ("ann@example.com", "joann@example.com ann@example.com.au", None),
    ],
)
def test_a_full_name_is_found_however_it_is_written_and_a_part_of_one_is_not(name, typed, struck):
    person = Person([name])
    assert (person.struck_from(typed) if person.named_in(typed) else None) == struck


def test_payments_from_files_forget_the_customer_keep_their_money_and_are_not_booked_again(shop):
    order = place(reference="1001", billing_address=m.Address(name="Zed Pike"), **THEM)
    rows = [("Z. Example", "Order 1001 for Zebulon", 15), ("PIKE,ZEBULON.", "Thanks", 1), ("Ada Pike", "Rent", 2)]
    rows += [("Zed Pike", "", 3), ("A bank", "Interest", 4)]
    unmatched.dismiss(statement(*rows)[-1], note="Meant for (Zebulon Pike)")
    erase_customer(SHOP, THEM["email"])
    assert (places_that_know(), payers()) == (set(), ["", "", "Ada Pike", "", ""])
    assert ([one.amount for one in statement(*rows)], send(order).paid) == ([1500, 100, 200, 300, 400], 1500)
    assert places_that_know() == set()


def test_a_name_that_was_typed_anywhere_on_their_order_goes_and_a_repeated_payment_is_still_known(api):
    order = place(
        line("MUG", external_id="zebulon-1"), m.NewLine(name="Mug for Zebulon", quantity=1, unit_price=0), **THEM
    )
    typed = m.RecordPayment(500, "transfer", "PIKE, ZEBULON 3/24")
    send(order, typed, typed, m.Pay(1000, "bank", "Zebulon's card"), m.Refund("Late", 100))
    send(order, m.ConfirmRefund(order.refunds[0].id, "To Zebulon"), m.Hold("Wait", "Zebulon's agent"))
    api.command(order, "record_payment", vars(typed) | {"amount": 1}, idempotency_key="refused")
    api.command(order, "release", {"hold": order.holds[0].id}, idempotency_key="released")
    send(order, m.Ship("Zebulon's van", "Fetched by Zebulon", units(order, 1)))
    drain()
    order.self_ref.tell(typed)
    run = BulkRun.objects.create(command="hold", values={"reason": "All but Zebulon Pike's"}, tenants=[SHOP])
    run.chunks.create(tenant=SHOP, orders=[order.id])
    run.results.create(order=order, refused=True, reason="Payment Zebulon is on the books.")

    erase_customer(SHOP, THEM["email"])

    assert places_that_know() == set()
    drain()
    send(order, typed)
    assert PaymentClaim.objects.get().key == f"bank/{order.payments[1].reference}"
    assert (len(order.payments), order.lines[1].name, list(audit())) == (2, "Mug for [erased]", [])


@pytest.mark.parametrize("erased", ["1001", "1001-2"])
@pytest.mark.parametrize("address", ["", "zebulon@example.com"])
def test_an_order_and_its_reorder_go_together_whatever_address_the_reorder_got(api, address, erased):
    send(place(reference="1001", name=THEM["name"], email=address), m.Cancel("Wrong"), m.Reorder("1001-2"))
    send(Order.objects.get(key="1001-2"), m.EditAddress(email="zebulon@example.org"))
    drain()
    assert api.post("customers/erase/", {"reference": erased}).json() == {"orders": 2}
    assert places_that_know() == set()


def test_a_note_on_somebody_elses_order_loses_the_name_and_nothing_more(shop):
    place(**THEM)
    other = send(paid(), m.Hold("Ask Zebulon Pike, her brother"), m.AddNote("She called"))
    namesake = send(place(name=THEM["name"], email="z@example.org"), m.AddNote("Zebulon Pike called"))
    erase_customer(SHOP, THEM["email"])
    reasons = Order.history.filter(id=other.id).values_list("history_change_reason", flat=True)
    assert (send(other).holds[0].reason, other.customer.name) == ("Ask [erased] [erased], her brother", "Ada Example")
    assert set(reasons) == {"", "She called", "Ask [erased] [erased], her brother"}
    assert Order.history.filter(id=namesake.id).first().history_change_reason == "Zebulon Pike called"


@pytest.mark.parametrize(
    ("name", "typed"),
    [
        ("Zebulon O\u2019Dwyer", "Zebulon O'Dwyer"),
        ("Zebulon Garcia", "Zebulon García"),
        ("Zebulon Müller-Lüdenscheid", "ZEBULON MUELLER LUEDENSCHEID"),
        ("Pike, Zebulon J.", "Zebulon Pike"),
    ],
)
def test_a_note_on_somebody_elses_order_is_found_in_another_spelling(shop, name, typed):
    place(name=name, email="z@example.com")
    send(place(), m.AddNote(f"Same card as {typed}?"))
    erase_customer(SHOP, "z@example.com")
    assert places_that_know() == set()


def test_an_order_to_their_name_and_street_is_shown_and_goes_only_if_ticked(shop):
    home = m.Address(name="Zebulon Pike", line1="2 Peak Road", postal_code="80809", country="US")
    place(**THEM | {"shipping_address": home})
    gift = place(shipping_address=home)
    place(shipping_address=m.Address(name="Zebulon Pike", line1="7 Other Road", postal_code="80809", country="US"))
    place(shipping_address=m.Address(name="Clara Pike", line1="2 Peak Road", postal_code="80809", country="US"))
    findings = find(SHOP, email=THEM["email"])
    assert [(trace.id, trace.likely) for trace in findings.traces if trace.optional] == [(gift.id, False)]
    assert erase(findings, ticked=[f"order:{gift.id}"]) == 2
    assert send(gift).customer.erased


def test_other_customers_and_other_shops_keep_their_details(shop, other_shop):
    kept = (
        place(email="not-zebulon@example.com"),
        place(email="zebulon@example.com", shop=other_shop.slug),
        place(email=""),
    )
    place(email="zebulon@example.com")
    assert (erase_customer(SHOP, "zebulon@example.com"), erase_customer(SHOP, " ")) == (1, 0)
    assert [send(order).version for order in kept] == [0, 0, 0]


def test_an_order_that_was_readdressed_forgets_its_former_customer_only(shop, mail_folder):
    order = paid(**THEM)
    drain()
    send(order, m.EditAddress(name="Ada", email="ada@example.com"), m.AddNote("Was for Zebulon Pike"), m.Ship())
    drain()
    assert "mail" in places_that_know()
    erase_customer(SHOP, "zebulon@example.com")
    assert (places_that_know(), send(order).customer.email) == (set(), "ada@example.com")
    assert len(list(mail_folder.iterdir())) == 1


def test_a_stranger_who_once_mistyped_the_customers_address_keeps_their_order(shop):
    place(**THEM)
    stranger = send(place(email=THEM["email"]), m.EditAddress(email="ada@example.com"))
    assert (erase_customer(SHOP, THEM["email"]), places_that_know()) == (1, set())
    assert send(stranger).customer.name == "Ada Example"


def test_an_order_that_has_yet_to_ship_is_held_when_its_address_goes(shop, capsys):
    order = paid(email="", reference="#1001")
    call_command("erase_customer", "--shop", SHOP, "--reference", "1001")
    assert ([hold.kind for hold in send(order).open_holds], order.customer.shipping_address) == (["erased"], None)
    with pytest.raises(CommandError, match="no such order"):
        call_command("erase_customer", "--shop", SHOP, "--reference", "1002")


class TestThePage:
    @pytest.fixture(autouse=True)
    def _manager(self, shop):
        self.manager = Staff("manager", shop)

    def ask(self, customer, **more):
        return self.manager.post(f"{ORDERS}erase/", {"shop": SHOP, "customer": customer, **more}, follow=True)

    def confirm(self, customer, shown, *ticked):
        return self.ask(customer, confirmed=shown.context["findings"].confirmation, ticked=ticked)

    @pytest.mark.parametrize("typed", ["Zebulon Pike", "1O01", "zebulon@example.org"])
    def test_a_name_or_a_mistyped_reference_is_no_such_customer(self, typed):
        place(reference="1001", **THEM)
        for said in text(self.ask(typed)), text(self.ask(typed, confirmed="")):
            assert ("No such customer" in said, "Erase for good" in said, "been erased" in said) == (True, False, False)

    def test_a_first_name_takes_only_the_payments_that_were_shown_and_ticked(self):
        configure(SHOP, 'time_zone = "Europe/Berlin"')
        place(reference="1001", name="Anna", email="")
        _, hers, _ = statement(("Anna Schmidt", "Rent", 1), ("Anna Berg", "Mugs", 2), ("Hanna Roth", "Tea", 3))
        shown = self.ask("1001")
        assert ("1 Mar 2024: Anna Schmidt" in text(shown), "Hanna" in text(shown)) == (True, False)
        assert not re.search(r'name="ticked"[^>]*checked', shown.text)
        assert "erased from 1 order" in text(self.confirm("1001", shown, f"payment:{hers.id}"))
        assert payers() == ["Anna Schmidt", "", "Hanna Roth"]

    def test_nothing_is_erased_if_there_is_more_by_now_than_was_shown(self):
        first = place(**THEM)
        shown = self.ask(THEM["email"])
        place(reference="late", **THEM)
        again = self.confirm(THEM["email"], shown)
        assert (again.status_code, "late (" in text(again), send(first).customer.erased) == (409, True, False)
        self.confirm(THEM["email"], again)
        assert places_that_know() == set()

    def test_a_debt_a_wait_for_payment_and_a_refund_by_hand_are_warned_of(self):
        send(place(**THEM), m.Accept(), m.Ship()), in_state("AWAITING_PAYMENT", **THEM)
        send(paid(**THEM), m.Cancel("No"))
        said = text(self.ask(THEM["email"]))
        for warning in "EUR 15.00 is still due", "It waits for EUR 15.00", "EUR 15.00 is still to be paid back":
            assert warning in said

    def test_an_order_that_may_be_theirs_goes_only_if_it_is_ticked(self):
        place(**THEM)
        kept, ticked = (place(name=THEM["name"], email="") for _ in "12")
        self.confirm(THEM["email"], self.ask(THEM["email"]), f"order:{ticked.id}")
        assert (send(kept).customer.erased, send(ticked).customer.erased) == (False, True)

    def test_the_page_the_api_and_the_command_export_the_same_and_nobody_elses(self, shop, other_shop):
        order = send(place(reference="1001", **THEM), m.EditAddress(name="Zeb Pike"), m.AddNote("Rang twice"))
        place(reference="1002", **THEM), place(name=THEM["name"], email=""), place(shop=other_shop.slug, **THEM)
        statement(("Z Pike", "Order 1001", 15), ("Zebulon Pike", "A namesake", 1))
        drain()
        api, printed = Api(shop, read_only=True), StringIO()
        call_command("export_customer", "--shop", SHOP, "--reference", "1001", stdout=printed)
        answers = self.ask("1001", export="1"), api.get(f"customers/export/?email={THEM['email']}"), printed
        first, *others = (json.loads(answer.getvalue()) | {"exported_at": ""} for answer in answers)
        assert others == [first, first]
        assert [one["order"]["reference"] for one in first["orders"]] == ["1001", "1002"]
        assert [payment["payer"] for payment in first["payments"]] == ["Z Pike"]
        one = first["orders"][0]
        assert (one["order"], one["mails"][0]["kind"]) == (api.get(f"orders/{order.id}/").json(), "paid")
        assert (one["history"][1]["former_details"], one["history"][2]["reason"]) == (
            {"name": THEM["name"]},
            "Rang twice",
        )
        assert api.get("customers/export/?reference=1003").status_code == 404


def test_the_api_shows_its_traces_and_holds_an_erasure_to_them(api):
    order = send(place(**THEM), m.Accept(), m.Ship())
    whom = {"email": THEM["email"]}
    found = api.get(f"customers/traces/?email={THEM['email']}").json()
    assert [(one["kind"], one["id"], len(one["warnings"])) for one in found["traces"]] == [("order", order.id, 1)]
    place(**THEM)
    refused = api.post("customers/erase/", whom | {"confirmation": found["confirmation"]})
    assert (refused.status_code, refused.json()["code"], send(order).customer.erased) == (
        409,
        "FINDINGS_CHANGED",
        False,
    )


def test_the_command_shows_a_dry_run_and_asks_at_a_terminal_before_it_erases_a_debtor(shop, capsys, monkeypatch):
    order = send(place(**THEM), m.Accept(), m.Ship())
    command = "erase_customer", "--shop", SHOP, "--email", THEM["email"]
    call_command(*command, "--dry-run")
    listed = capsys.readouterr().out
    terminal = StringIO("no\n")
    terminal.isatty = lambda: True
    monkeypatch.setattr("sys.stdin", terminal)
    with pytest.raises(CommandError, match="Nothing has been erased"):
        call_command(*command)
    assert ("Warning: EUR 15.00 is still due" in listed, send(order).customer.erased) == (True, False)
    call_command(*command, "--confirm", listed.split()[-1])
    assert places_that_know() == set()


def test_the_command_exports_utf_8_whatever_the_terminal_has(shop, monkeypatch):
    place(reference="1001", name="Zoë Łukasz")
    monkeypatch.setattr("sys.stdout", TextIOWrapper(written := BytesIO(), encoding="latin-1"))
    call_command("export_customer", "--shop", SHOP, "--reference", "1001")
    assert json.loads(written.getvalue().decode())["orders"][0]["order"]["name"] == "Zoë Łukasz"
