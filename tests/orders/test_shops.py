import io

import pytest
from django.core.management import CommandError, call_command

from orders.models import Entry, Order, Refund, Shop
from orders.rules import handovers
from orders.services.audit import audit
from orders.status import EVERY_STATE, TO_SHIP

pytestmark = pytest.mark.django_db


@pytest.fixture
def configure_shop(monkeypatch):
    def run(toml, slug="acme"):
        monkeypatch.setattr("sys.stdin", io.StringIO(toml))
        call_command("configure_shop", slug, "--file", "-")

    return run


def test_a_file_changes_what_it_names_and_nothing_else(configure_shop):
    call_command("configure_shop", "acme")
    configure_shop('time_zone = "Europe/Berlin"\n[methods.card]\nwindow_minutes = 30')
    configure_shop('payment_window_minutes = 60\n[methods.card]\ninstructions = "Use the link."')
    shop = Shop.objects.get()
    assert (shop.time_zone, shop.payment_window("card").seconds, shop.payment_window("invoice").seconds) == (
        "Europe/Berlin",
        1800,
        3600,
    )


@pytest.mark.parametrize(
    ("toml", "cause"),
    [
        ('time_zone = "Berlin"', "time_zone: 'Berlin' is not a time zone"),
        ("timezone = 1", "unknown field `timezone`"),
        ("payment_window_minutes = 0", "payment_window_minutes"),
        ('payment_window_minutes = "soon"', "payment_window_minutes"),
        ('[methods."Pay Pal"]', "methods.Pay Pal.method: It must be small letters"),
        ("[methods.carried]", "reorder"),
        ('[mail.paid]\nbody = "{% if %}"', "mail.paid.body"),
        ("name = ", "line 1|end of document"),
    ],
)
def test_a_faulty_setting_is_named_and_no_shop_is_made(configure_shop, toml, cause):
    with pytest.raises(CommandError, match=cause):
        configure_shop(toml)
    assert not Shop.objects.exists()


def test_a_command_for_an_unknown_shop_lists_the_known_ones(shop):
    with pytest.raises(CommandError, match=r"no shop 'acne' \(known: acme\)"):
        call_command("create_api_key", "--shop", "acne")


def test_the_demo_has_orders_in_every_state_and_is_seeded_once(capsys):
    for _ in range(2):
        call_command("seed_demo")
    assert capsys.readouterr().out.count("KEY=") == 1
    assert (set(Order.objects.values_list("status", flat=True)), list(audit())) == (set(EVERY_STATE), [])
    assert set(Entry.objects.filter(kind="credit").values_list("tax_rate", flat=True)) == {"7", "19"}
    assert Refund.objects.filter(unexplained__gt=0).exists()
    sources = {len(handovers.to_ship_from(order)) for order in Order.objects.filter(status__in=TO_SHIP)}
    assert sources == {1, 2}
