import io
from dataclasses import replace
from datetime import datetime

import psycopg
import pytest
from django.core.management import CommandError, call_command
from django.db import connection

from actors.testing import race
from orders import messages
from orders.files.formats import month_end
from orders.month_end import statements
from orders.month_end.period import Period
from orders.services import erasure
from tests.orders.cast import ADDRESS, SHOP, line, place, send
from tests.orders.month_end.books import AUSTRIA, MARCH, exported, table


def columns(rows, names):
    return [",".join(row[name] for name in names.split()) for row in rows]


def test_each_entry_of_the_days_is_a_row(march, other_shop):
    place(shop=other_shop.slug, created_at=datetime.fromisoformat("2026-03-10T12:00Z"))
    rows = table(*MARCH)
    assert columns(rows, "date reference entry kind amount net tax tax_rate currency country method sku shipping") == [
        "2026-03-05,mixed,1,sale,107.00,100.00,7.00,7,EUR,DE,,BOOK,false",
        "2026-03-05,mixed,2,sale,119.00,100.00,19.00,19,EUR,DE,,LAMP,false",
        "2026-03-05,mixed,3,sale,11.90,10.00,1.90,19,EUR,DE,,,true",
        "2026-03-05,mixed,4,payment,-237.90,-237.90,0.00,,EUR,DE,card,,false",
        "2026-03-05,disputed,1,sale,120.00,100.00,20.00,20,EUR,AT,,LAMP,false",
        "2026-03-05,disputed,2,payment,-120.00,-120.00,0.00,,EUR,AT,card,,false",
        "2026-03-05,yen,1,sale,1500,1500,0,,JPY,,,TEA,false",
        "2026-03-05,yen,2,payment,-1000,-1000,0,,JPY,,transfer,,false",
        "2026-03-20,mixed,5,credit,-107.00,-100.00,-7.00,7,EUR,DE,,BOOK,false",
        "2026-03-20,mixed,6,refund,107.00,107.00,0.00,,EUR,DE,card,,false",
        "2026-03-20,failed,3,credit,-119.00,-100.00,-19.00,19,EUR,DE,,LAMP,false",
        "2026-03-20,failed,4,refund,119.00,119.00,0.00,,EUR,DE,card,,false",
        "2026-03-20,failed,5,refund,-119.00,-119.00,0.00,,EUR,DE,card,,false",
        "2026-03-20,disputed,3,chargeback,120.00,120.00,0.00,,EUR,AT,card,,false",
        "2026-03-20,disputed,4,write_off,-120.00,-120.00,0.00,,EUR,AT,,,false",
        "2026-03-20,old,3,write_off,-50.00,-50.00,0.00,,EUR,DE,,,false",
        "2026-03-20,unconfirmed,1,sale,107.00,100.00,7.00,7,EUR,DE,,BOOK,false",
    ]
    assert columns(rows[11:13], "entry cause") == ["4,3", "5,4"]
    assert [len(table(*days)) for days in ([], MARCH[:2], ["--to", "2026-02-28"])] == [21, 17, 4]


def test_the_summary_has_every_figure_of_the_month(march):
    header, *rows = exported(*MARCH, "--summary").splitlines()
    assert header == "from,to,currency,figure,country,tax_rate,method,age,amount,net,tax"
    assert [row.removeprefix("2026-03-01,2026-03-31,") for row in rows] == [
        "EUR,opening_balance,,,,,200.00,200.00,0.00",
        "EUR,sale,AT,20,,,120.00,100.00,20.00",
        "EUR,sale,DE,7,,,214.00,200.00,14.00",
        "EUR,sale,DE,19,,,130.90,110.00,20.90",
        "EUR,credit,DE,7,,,-107.00,-100.00,-7.00",
        "EUR,credit,DE,19,,,-119.00,-100.00,-19.00",
        "EUR,write_off,,,,,-170.00,-170.00,0.00",
        "EUR,payment,,,card,,-357.90,-357.90,0.00",
        "EUR,refund,,,card,,107.00,107.00,0.00",
        "EUR,chargeback,,,card,,120.00,120.00,0.00",
        "EUR,due,,,,0 to 30 days,107.00,107.00,0.00",
        "EUR,due,,,,over 90 days,150.00,150.00,0.00",
        "EUR,owed,,,,0 to 30 days,-119.00,-119.00,0.00",
        "JPY,sale,,,,,1500,1500,0",
        "JPY,payment,,,transfer,,-1000,-1000,0",
        "JPY,due,,,,0 to 30 days,500,500,0",
    ]


def test_a_past_month_stays_as_it_was_whatever_happens_to_its_orders(march):
    before = exported(*MARCH), exported(*MARCH, "--summary")
    send(march["mixed"], messages.Refund("Goodwill", 1000), messages.EditAddress(shipping_address=AUSTRIA))
    send(march["failed"], messages.Refund("Again", 11900))
    send(march["old"], messages.VoidPayment(march["old"].payments[0].id, "Not theirs"))
    send(march["old"], messages.RecordPayment(21400, "transfer", "bank-3"))
    send(march["yen"], messages.EditLines([messages.NewQuantity(march["yen"].lines[0].id, 1)]))
    send(march["unconfirmed"], messages.Cancel("Never paid"))
    assert erasure.erase_customer(SHOP, "ada@example.com") == 6
    assert (exported(*MARCH), exported(*MARCH, "--summary")) == before

    april = columns(table("--from", "2026-04-01", "--summary"), "currency figure country tax_rate method amount")
    assert april == [
        "EUR,opening_balance,,,,138.00",
        "EUR,sale,AT,7,,107.00",
        "EUR,sale,AT,19,,130.90",
        "EUR,sale,DE,7,,-107.00",
        "EUR,sale,DE,19,,-130.90",
        "EUR,credit,AT,7,,-107.00",
        "EUR,credit,AT,19,,-10.00",
        "EUR,credit,DE,7,,0.00",
        "EUR,credit,DE,19,,0.00",
        "EUR,write_off,,,,50.00",
        "EUR,payment,,,transfer,-200.00",
        "EUR,refund,,,card,129.00",
        "JPY,opening_balance,,,,500",
        "JPY,sale,,,,-1000",
        "JPY,refund,,,transfer,500",
    ]


@pytest.mark.parametrize(
    ("zone", "day", "first", "last"),
    [
        ("Europe/Berlin", "2026-03-29", "00:00:00+01:00", "23:59:59+02:00"),
        ("Europe/Berlin", "2025-10-26", "00:00:00+02:00", "23:59:59+01:00"),
        ("America/Santiago", "2025-09-07", "01:00:00-03:00", "23:59:59-03:00"),  # It has no midnight.
        ("America/Santiago", "2026-04-04", "00:00:00-03:00", "23:59:59-04:00"),  # Its last hour comes twice.
        ("America/Havana", "2025-11-02", "00:00:00-04:00", "23:59:59-05:00"),  # Its first hour comes twice.
        ("Pacific/Kiritimati", "2026-01-01", "00:00:00+14:00", "23:59:59+14:00"),
    ],
)
def test_a_day_is_the_shops_own_from_its_first_moment_to_its_last(shop, zone, day, first, last):
    shop.time_zone = zone
    shop.save()
    begins, ends = datetime.fromisoformat(f"{day}T{first}"), datetime.fromisoformat(f"{day}T{last}")
    ends = ends.replace(microsecond=999_999)
    for price, at in (100, begins - datetime.resolution), (200, begins), (400, ends), (800, ends + datetime.resolution):
        place(line(quantity=1, unit_price=price), created_at=at)
    days = "--from", day, "--to", day
    assert columns(table(*days), "date time amount") == [f"{day},{day}T{first},2.00", f"{day},{day}T{last},4.00"]
    assert columns(table(*days, "--summary"), "figure amount") == ["opening_balance,1.00", "sale,6.00", "due,7.00"]


def test_a_balance_ages_by_the_shops_days(books):
    # To 31 March, these are 30, 31, 60, 61, 90 and 91 days.
    placed = "2026-03-01T00:00", "2026-02-28T23:59", "2026-01-30T00:00", "2026-01-29T23:59"
    for power, at in enumerate([*placed, "2025-12-31T00:00", "2025-12-30T23:59"]):
        place(line(quantity=1, unit_price=100 * 2**power), created_at=datetime.fromisoformat(f"{at}+01:00"))
    assert columns(table("--to", "2026-03-31", "--summary"), "figure age amount")[1:] == [
        "due,0 to 30 days,1.00",
        "due,31 to 60 days,6.00",
        "due,61 to 90 days,24.00",
        "due,over 90 days,32.00",
    ]


def test_text_stays_text_and_amounts_stay_numbers(shop):
    address = replace(ADDRESS, country="@A")
    order = place(line("+SKU", 1, 1234567), reference="=1+1", currency="KWD", shipping_address=address)
    send(order, messages.RecordPayment(5, "-cash", "till-1"))
    assert columns(table(), "reference sku method amount country") == [
        "'=1+1,'+SKU,,1234.567,'@A",
        "'=1+1,,'-cash,-0.005,'@A",
    ]
    assert columns(table("--summary"), "country method amount") == [
        "'@A,,1234.567",
        ",'-cash,-0.005",
        ",,1234.562",
    ]
    assert exported("--bom") == "\ufeff" + exported()


@pytest.mark.parametrize(
    ("arguments", "error"),
    [
        (["--from", "01/02/2026"], "--from '01/02/2026' is not a day. Write it as 2026-01-31."),
        (["--to", "2026-02-30"], "--to '2026-02-30' is not a day"),
        (["--to", "2026-02"], "--to '2026-02' is not a day"),
        (["--from", ""], "--from '' is not a day"),
        (["--to", "9999-12-31"], "9999-12-31 is not in the years 1901 to 2199"),
        (["--from", "2026-02-01", "--to", "2026-01-31"], "The first day, 2026-02-01, is after the last, 2026-01-31"),
        (["--shop", "nobody"], "There is no shop 'nobody'"),
    ],
)
def test_a_bad_argument_is_named_before_anything_is_written(shop, arguments, error):
    with pytest.raises(CommandError, match=error):
        call_command("export_journal", "--shop", SHOP, *arguments, stdout=(out := io.StringIO()))
    assert not out.getvalue()


@pytest.mark.django_db(transaction=True)
def test_the_journal_comes_in_pieces_from_one_snapshot_and_one_transaction(shop):
    place(*(line(f"S{number}") for number in range(2500)))
    pieces = month_end.journal(Period(shop))
    _, first = next(pieces), next(pieces)
    # A pooler keeps a client on one session only so long.
    assert connection.connection.info.transaction_status == psycopg.pq.TransactionStatus.INTRANS
    race(place)
    assert [piece.count("\n") for piece in (first, *pieces)] == [2000, 500]
    assert len(table()) == 2501


@pytest.mark.django_db(transaction=True)
def test_the_summary_adds_up_though_an_order_comes_while_it_is_read(shop):
    def place_one_after_the_sums(execute, sql, *arguments):
        result = execute(sql, *arguments)
        if sql == statements.SUMS:
            race(place)
        return result

    place()
    with connection.execute_wrapper(place_one_after_the_sums):
        assert columns(table("--summary"), "figure amount") == ["sale,15.00", "due,15.00"]
    assert columns(table("--summary"), "figure amount") == ["sale,30.00", "due,30.00"]
