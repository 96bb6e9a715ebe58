"""Two-factor sign-in, and a forgotten password."""

import base64
import re
import time
from datetime import datetime, timedelta

import pytest
from cryptography.hazmat.primitives.hashes import SHA1
from cryptography.hazmat.primitives.twofactor.totp import TOTP
from django.contrib.auth.models import User
from django.contrib.auth.tokens import default_token_generator
from django.core.management import call_command
from django.db import connection
from django.test import Client

from actors.models import OutboxJob
from actors.testing import drain
from orders.models import Authenticator, SettingChange
from orders.services.configuration import configure
from tests.orders.admin.scene import furnish
from tests.orders.admin.staff import ORDERS, Staff, hire, text, values
from tests.orders.admin.test_every_page import addresses
from tests.orders.cast import SHOP

PASSWORD, ANOTHER = "a long and rare phrase", "quite another long phrase"
SETUP, CODE, ACCOUNT = "/admin/account/two-factor/", "/admin/login/code/", "/admin/account/"


class Phone:
    """An authenticator app, made from another library than the server's."""

    def __init__(self, typed_key):
        self.key = base64.b32decode(typed_key)

    def code(self, ahead=0):
        return TOTP(self.key, 6, SHA1(), 30).generate(time.time() + ahead).decode()


def log_in(password=PASSWORD, then=ORDERS):
    client = Client()
    client.landed = client.post(f"/admin/login/?next={then}", {"username": "sam", "password": password}, follow=True)
    return client


def is_in(client):
    return client.get(ORDERS).status_code == 200


def set_up(client):
    page = client.get(SETUP)
    phone = Phone(re.search('id="key">(.*?)<', page.text)[1])
    phone.form = values(page) | {"code": phone.code(), "password": PASSWORD}
    phone.recovery = client.post(SETUP, phone.form).context["secret"].split()
    return phone


def wait_out():
    Authenticator.objects.update(throttling_failure_timestamp=None)


@pytest.fixture
def sam(shop):
    user = hire("support", shop, name="sam", password=PASSWORD)
    user.email = "Sam@acme.example"
    user.save()
    return user


def test_after_the_setup_a_password_opens_no_page_until_the_code_is_given(sam, shop):
    urls = [url for url in addresses(furnish(shop)) if "/do/" not in url or "/hold/" in url]
    phone, client = set_up(log_in()), log_in()
    assert client.landed.request["PATH_INFO"] == CODE
    opened = {url for url in urls if 200 in (client.get(url).status_code, client.post(url).status_code)}
    assert opened == {"/admin/login/", CODE, "/admin/password_reset/"}
    code = phone.code(ahead=30)
    assert client.post(f"{CODE}?next={ORDERS}", {"code": f"{code[:3]} {code[3:]}"}).url == ORDERS
    assert is_in(client)
    assert "has been used" in text(log_in().post(CODE, {"code": code}))


def test_the_setup_takes_the_password_and_a_right_code_and_keeps_its_key_meanwhile(sam):
    client = log_in()
    page = client.get(SETUP)
    phone = Phone(re.search('id="key">(.*?)<', page.text)[1])
    for typed in {"code": phone.code(), "password": "wrong"}, {"code": phone.code(ahead=300), "password": PASSWORD}:
        assert values(client.post(SETUP, values(page) | typed))["key"] == values(page)["key"]
    assert not Authenticator.objects.exists()


def test_a_repeated_setup_shows_the_same_codes_and_the_database_holds_none_of_them(sam):
    phone = set_up(client := log_in())
    assert client.post(SETUP, phone.form).context["secret"].split() == phone.recovery
    tables = "orders_authenticator", "orders_settingchange", "actors_receipt"
    stored = str([connection.cursor().execute(f"select * from {table}").fetchall() for table in tables])
    assert [secret for secret in (phone.key.hex(), *phone.recovery) if secret in stored] == []


def test_each_wrong_code_doubles_the_wait_in_which_even_the_right_one_fails(sam):
    phone, client = set_up(log_in()), log_in()
    for _ in range(7):
        wait_out()
        client.post(CODE, values(client.get(CODE)) | {"code": "wrong"})
    assert re.search(r"Try again in 6\d seconds", text(client.post(CODE, {"code": phone.code(ahead=30)})))
    assert not is_in(client)


def test_a_recovery_code_works_once_and_leads_to_a_new_phone(sam):
    old = set_up(on_the_phone := log_in())
    client = log_in()
    assert "9 recovery codes left" in text(client.post(CODE, {"code": old.recovery[0].upper()}, follow=True))
    assert "has been used" in text(log_in().post(CODE, {"code": old.recovery[0]}))
    set_up(client)
    assert (is_in(client), is_in(on_the_phone)) == (True, False)
    assert "is wrong" in text(log_in().post(CODE, {"code": old.recovery[1]}))


def test_a_recovery_code_outlasts_the_secret_key(sam, settings):
    phone = set_up(log_in())
    settings.SECRET_KEY = "another one"
    client = log_in()
    assert "Use a recovery code" in text(client.post(CODE, {"code": phone.code(ahead=30)}))
    client.post(CODE, {"code": phone.recovery[0]})
    assert is_in(client)


def test_a_shop_that_requires_it_stops_open_sessions_too_and_it_cannot_be_turned_off(sam, other_shop):
    client, outsider = log_in(), Staff("support", other_shop)
    configure(SHOP, "require_two_factor = true")
    assert (client.get(ORDERS, follow=True).request["PATH_INFO"], is_in(outsider)) == (SETUP, True)
    set_up(client)
    turn_off = {"password": PASSWORD, "turn_off": ""}
    assert "requires two-factor" in text(client.post(ACCOUNT, turn_off))
    configure(SHOP, "require_two_factor = false")
    client.post(ACCOUNT, turn_off | {"password": "wrong"})
    assert not is_in(log_in())
    client.post(ACCOUNT, turn_off)
    assert is_in(log_in())


def test_new_recovery_codes_replace_the_old(sam):
    old = set_up(client := log_in()).recovery
    new = client.post(ACCOUNT, {"password": PASSWORD}).context["secret"].split()
    assert log_in().post(CODE, {"code": new[0]}).status_code == 302
    assert "is wrong" in text(log_in().post(CODE, {"code": old[0]}))


def test_someone_who_has_a_step_left_can_log_out_and_is_led_to_no_other_site(sam):
    phone, client = set_up(log_in()), log_in()
    client.post("/admin/logout/")
    assert client.get(CODE).url.startswith("/admin/login/?")
    assert log_in().post(f"{CODE}?next=//elsewhere.example/", {"code": phone.recovery[0]}).url == "/admin/"


@pytest.mark.parametrize("by", ["mia", "the reset_two_factor command"])
def test_a_lost_phone_is_reset_which_ends_its_session_and_is_on_the_record(sam, manager, by):
    set_up(on_the_phone := log_in())
    if by == "mia":
        manager.post(f"/admin/auth/user/{sam.id}/reset_two_factor/")
    else:
        call_command("reset_two_factor", "sam")
    assert (is_in(on_the_phone), is_in(log_in())) == (False, True)
    change = SettingChange.objects.latest("id")
    assert (change.by, change.differences[0]) == (by, ["Two-factor sign-in", "On", ""])


def test_a_manager_resets_neither_their_own_nor_that_of_someone_who_also_works_elsewhere(sam, manager, other_shop):
    set_up(log_in())
    sam.shops.add(other_shop)
    for person in sam, manager.user:
        assert manager.post(f"/admin/auth/user/{person.id}/reset_two_factor/").status_code == 403
    assert Authenticator.objects.exists()


def ask_for_link(email="sam@acme.example"):
    return text(Client().post("/admin/password_reset/", {"email": email}, follow=True))


def link_in(mail):
    return re.search(r"http://127.0.0.1:8000(\S+)", mail.body)[1]


def test_a_forgotten_password_is_reset_through_a_link_that_works_once(sam, mailoutbox):
    before = log_in()
    for _ in range(10):
        log_in("wrong")
    ask_for_link()
    assert OutboxJob.objects.get().body == {"user": sam.id}
    drain()
    (mail,) = mailoutbox
    assert (mail.to, mail.from_email) == (["Sam@acme.example"], "Orderkeep <orders@acme.example>")
    assert "too common" in text(
        Client().post(link_in(mail), {"new_password1": "password", "new_password2": "password"})
    )
    chosen = {"new_password1": ANOTHER, "new_password2": ANOTHER}
    assert [Client().post(link_in(mail), chosen).status_code for _ in range(2)] == [302, 410]
    assert (is_in(before), is_in(log_in()), is_in(log_in(ANOTHER))) == (False, False, True)
    assert SettingChange.objects.get().differences == [["Password", "(hidden)", "(hidden) (replaced)"]]


def test_the_answer_does_not_tell_who_has_an_account_and_nobody_is_flooded(sam, shop, mailoutbox, monkeypatch):
    monkeypatch.setattr("orders.services.accounts._MAIL_EVERY", 10**12)
    User.objects.filter(id=hire("viewer", shop, password=PASSWORD).id).update(email="x@acme.example", is_active=False)
    assert len({ask_for_link(f"{name}@acme.example") for name in ("sam", "sam", "SAM", "x", "nobody")}) == 1
    drain()
    assert len(mailoutbox) == 1


def test_a_link_ends_after_an_hour_and_does_not_pass_the_second_step(sam, mailoutbox, monkeypatch):
    set_up(log_in())
    ask_for_link()
    drain()
    link, client = link_in(mailoutbox[0]), Client()
    with monkeypatch.context() as later:
        later.setattr(default_token_generator, "_now", lambda: datetime.now() + timedelta(minutes=61))  # noqa: DTZ005
        assert client.get(link).status_code == 410
    assert client.post(link, {"new_password1": ANOTHER, "new_password2": ANOTHER}).status_code == 302
    assert (is_in(client), is_in(log_in(ANOTHER))) == (False, False)


def test_a_password_is_changed_once_and_the_session_goes_on(sam):
    client, url = log_in(), "/admin/password_change/"
    form = values(client.get(url)) | {"old_password": PASSWORD, "new_password1": ANOTHER, "new_password2": ANOTHER}
    assert [client.post(url, form).url for _ in range(2)] == [ACCOUNT] * 2
    assert (is_in(client), is_in(log_in(ANOTHER)), SettingChange.objects.get().by) == (True, True, "sam")
