import html
import re
from datetime import date, datetime
from decimal import Decimal
from itertools import groupby
from operator import itemgetter

import pytest
from django.utils import timezone
from django.utils.html import strip_tags

from actors import Command, execute
from orders import messages
from orders.models import Order
from tests.orders.admin.staff import ORDERS, Staff, text, values
from tests.orders.cast import SHOP, line, place, send
from tests.orders.month_end.books import MARCH, exported

PAGE = f"{ORDERS}month-end/"
IN_MARCH = {"since": "2026-03-01", "until": "2026-03-31"}


@pytest.fixture
def finance(shop):
    return Staff("finance", shop)


def tables(response):
    """Each table's rows, without its headings."""
    return [
        [" ".join(strip_tags(row.replace("><", "> <")).split()) for row in re.findall("<tr.*?</tr>", body, re.DOTALL)]
        for body in re.findall("<tbody>(.*?)</tbody>", response.text, re.DOTALL)
    ]


def links(response):
    """Each link's words and address."""
    found = re.findall(r'<a [^>]*href="([^"]*)"[^>]*>([^<]*)</a>', response.text.partition("<main")[2])
    return [(words, html.unescape(url)) for url, words in found]


def test_the_page_has_the_months_figures_for_each_currency(march, finance):
    statement, ages, turnover, cash, *yen = tables(finance.get(PAGE, IN_MARCH))
    assert statement == [
        "Opening balance 200.00",
        "Sales 464.90",
        "Credits -226.00",
        "Write-offs -170.00",
        "Payments -357.90",
        "Refunds 107.00",
        "Chargebacks 120.00",
        "Closing balance 138.00",
    ]
    assert ages == [
        "0 to 30 days 107.00 -119.00 -12.00",
        "31 to 60 days 0.00 0.00 0.00",
        "61 to 90 days 0.00 0.00 0.00",
        "over 90 days 150.00 0.00 150.00",
        "Total 257.00 -119.00 138.00",
    ]
    assert turnover == [
        "AT, 20% 100.00 20.00 120.00 0.00 0.00 0.00 100.00 20.00 120.00",
        "DE, 7% 200.00 14.00 214.00 -100.00 -7.00 -107.00 100.00 7.00 107.00",
        "DE, 19% 110.00 20.90 130.90 -100.00 -19.00 -119.00 10.00 1.90 11.90",
        "Total 410.00 54.90 464.90 -200.00 -26.00 -226.00 210.00 28.90 238.90",
    ]
    assert cash == ["Card -357.90 107.00 120.00 -130.90", "Total -357.90 107.00 120.00 -130.90"]
    assert [yen[0][-1], yen[2][0]] == ["Closing balance 500", "No country, no rate 1,500 0 1,500 0 0 0 1,500 0 1,500"]


def test_every_figure_leads_to_orders_whose_shares_add_up_to_it(march, finance, other_shop):
    at = datetime.fromisoformat("2026-03-10T12:00Z")
    place(shop=other_shop.slug, created_at=at)
    send(place(created_at=at), messages.RecordPayment(100, "<i>A&B</i> #1?", "till-1", at))
    place(shipping_address=None, created_at=at)
    overview = finance.get(PAGE, IN_MARCH)
    numbers = [(words, url) for words, url in links(overview) if re.fullmatch(r"-?[\d,.]+", words)]
    # A net, its tax and their gross stand side by side, and lead to one page.
    shown = [(url, [words for words, _ in cells]) for url, cells in groupby(numbers, itemgetter(1))]
    assert len(shown) > 40
    assert "<i>" not in overview.text
    for url, figures in shown:
        (rows,) = tables(finance.get(url))
        *shares, total = (row.split()[-len(figures) :] for row in rows)
        sums = [sum(Decimal(share.replace(",", "")) for share in column) for column in zip(*shares, strict=True)]
        assert [f"{each:,}" for each in sums] == total == figures, url


@pytest.mark.parametrize(
    ("figure", "details", "shares"),
    [
        ("opening_balance", {}, {"old": "200.00"}),
        ("closing_balance", {}, {"old": "150.00", "failed": "-119.00", "unconfirmed": "107.00"}),
        ("due", {"age": 0}, {"old": "150.00"}),
        ("sale", {"country": "DE", "tax_rate": "19"}, {"mixed": "130.90"}),
        ("write_off", {}, {"old": "-50.00", "disputed": "-120.00"}),
        ("refund", {"method": "card"}, {"mixed": "107.00"}),
    ],
)
def test_a_figure_names_its_orders_as_they_stood_then(march, finance, figure, details, shares):
    march["unconfirmed"].self_ref.ask(messages.Cancel("Never paid"))
    response = finance.get(f"{PAGE}EUR/{figure}/", IN_MARCH | details)
    assert {row.split()[0]: row.split()[-1] for row in tables(response)[0][:-1]} == shares
    assert {(key, f"{ORDERS}{march[key].id}/change/") for key in shares} <= set(links(response))


def test_the_orders_come_in_pages_under_the_total_of_them_all(finance):
    create = messages.Create(currency="EUR", lines=[line()])
    execute([Command(Order, create, tenant=SHOP, key=f"R{number}") for number in range(130)])
    url = f"{PAGE}EUR/due/"
    first = finance.get(url, {"since": ""})
    second = finance.get(url + dict(links(first))["Next &rsaquo;"])
    (one,), (two,) = tables(first), tables(second)
    assert (len(one), one[-1], two[-1]) == (101, "130 orders in all 1,950.00", "130 orders in all 1,950.00")
    assert sorted(row.split()[0] for row in one[:-1] + two[:-1]) == sorted(f"R{number}" for number in range(130))


def test_it_opens_on_the_shops_last_month_and_links_to_other_periods(books, finance, monkeypatch):
    monkeypatch.setattr(timezone, "now", lambda: datetime.fromisoformat("2024-02-29T23:30Z"))  # March, in Berlin.
    response = finance.get(PAGE)
    assert values(response) == {"shop": SHOP, "since": "2024-02-01", "until": "2024-02-29"}
    assert "Nothing was entered on these days" in text(response)
    days = {words: re.findall(r"\d{4}-\d\d-\d\d", url) for words, url in links(response) if "Download" not in words}
    assert days == {
        "Last month": ["2024-02-01", "2024-02-29"],
        "This month": ["2024-03-01", "2024-03-01"],
        "Last quarter": ["2023-10-01", "2023-12-31"],
        "This quarter": ["2024-01-01", "2024-03-01"],
        "Last year": ["2023-01-01", "2023-12-31"],
        "This year": ["2024-01-01", "2024-03-01"],
    }


def test_the_downloads_are_the_commands_files(march, finance):
    offered = dict(links(finance.get(PAGE, IN_MARCH)))
    for words, name, options in ("every entry", "journal", []), ("these figures", "summary", ["--summary"]):
        response = finance.get(offered[f"Download {words}"])
        assert response.getvalue().decode() == exported(*MARCH, "--bom", *options)
        assert f'"{name}-acme-2026-03-01-to-2026-03-31.csv"' in response["Content-Disposition"]


@pytest.mark.parametrize("path", ["", "EUR/sale/", "export/journal/", "export/summary/"])
def test_it_is_for_finance_and_managers_in_their_own_shops(shop, other_shop, path):
    def status(role, *shops, **query):
        return Staff(role, *shops).get(PAGE + path, query).status_code

    roles = "finance", "manager", "viewer", "support", "warehouse"
    assert [status(role, shop) for role in roles] == [200, 200, 403, 403, 403]
    assert [status("manager", other_shop, shop=SHOP), status("manager")] == [404, 404]
    assert status("finance", shop, other_shop, shop="rival") == 200
    assert status("finance", shop, since=date(2026, 2, 1), until=date(2026, 1, 1)) == 400


def test_a_wrong_address_gets_an_answer_and_no_figures(finance):
    assert "To: Enter a valid date." in text(finance.get(PAGE, {"until": "soon"}))
    assert "is after the last" in text(finance.get(PAGE, {"since": "2026-02-01", "until": "2026-01-01"}))
    for path in "XYZ/sale/", "EUR/profit/", "EUR/due/?age=4", "EUR/due/?p=0", "EUR/due/?p=2", f"EUR/due/?p={'9' * 30}":
        assert finance.get(PAGE + path).status_code == 404, path
