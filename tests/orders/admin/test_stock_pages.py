"""Locations and a SKU's page, as staff use them."""

from actors.testing import drain
from orders import messages as m
from orders.models import Location, SettingChange, Stock
from orders.services.configuration import configure
from tests.orders.admin.staff import ORDERS, Staff, text, values
from tests.orders.cast import SHOP, line, paid, send, set_stock
from tests.orders.test_locations import THREE, count, levels, where

STOCK, LOCATIONS = "/admin/orders/stock/", "/admin/orders/location/"


def page_of(sku="MUG"):
    return f"{STOCK}{Stock.objects.get(key=sku).id}/change/"


def test_a_shop_with_one_location_sees_no_word_of_them(manager):
    configure(SHOP, "[locations.home]")
    set_stock("MUG", 5)
    order = paid(line(), line("CARD"))
    for url in STOCK, f"{STOCK}add/", page_of(), f"{ORDERS}{order.id}/change/", f"{ORDERS}{order.id}/do/ship/":
        said = text(manager.get(url)).lower()
        assert [word for word in ("location", "home", "transfer stock") if word in said] == [], url


def test_a_skus_page_has_its_movements_and_who_holds_it_and_waits(manager):
    configure(SHOP, THREE)
    count(depot=7)
    send(paid(reference="gone"), m.Ship())
    paid(reference="holder")
    waiting = paid(reference="waiter")
    page = manager.get(page_of())
    said = text(page)
    assert said.index("Waiting for it") < said.index("waiter") < said.index("Reserved for") < said.index("holder")
    assert f"{ORDERS}{waiting.id}/change/" in page.text
    assert [
        (each.cause, each.order and each.order[0], each.location.name, *each.change)
        for each in page.context["movements"]
    ] == [
        ("Paid", "holder", "depot", 0, 3),
        ("Parcel sent", "gone", "depot", -3, -3),
        ("Paid", "gone", "depot", 0, 3),
        ("Counted", None, "depot", 7, 0),
    ]


def test_older_movements_are_on_further_pages(manager):
    for number in range(1, 61):
        set_stock("MUG", number)
    first = manager.get(page_of()).context
    second = manager.get(page_of(), {"before": first["older"]}).context
    assert [each.after.on_hand for each in first["movements"] + second["movements"]] == list(range(60, 0, -1))
    assert second["older"] is None


def test_the_warehouse_counts_transfers_and_moves_by_location(shop):
    configure(SHOP, THREE)
    staff = Staff("warehouse", shop)
    staff.post(f"{STOCK}add/", values(staff.get(f"{STOCK}add/")) | {"sku": "MUG", "on_hand": 6, "location": "depot"})
    order = paid(line(), line("CARD"))
    counted = values(staff.get(page_of())) | {"command": "set_stock", "on_hand": "2"}
    assert "This field is required" in text(staff.post(page_of(), counted))
    transfer = {"command": "transfer_stock", "source": "depot", "to": "home", "quantity": "3", "token": "t"}
    staff.post(page_of(), transfer)
    assert "went from 0 to 3" in text(staff.post(page_of(), counted | {"location": "home"}))
    staff.post(page_of(), counted | {"location": "store"})
    done = text(staff.do(order, "move_reservation", to="home"))
    assert "Done: moved 3 \N{MULTIPLICATION SIGN} Mug and Card to home." in done
    assert "3 reserved at home" in done
    drain()
    assert (where(order), levels()) == (
        {"home": {"MUG": 3, "CARD": 3}},
        {"home": (3, 3), "depot": (3, 0), "store": (2, 0)},
    )
    count("POT", home=1)
    listed = text(staff.get(STOCK, {"location": Location.objects.get(name="store").id}))
    assert ("home 3, North Depot 3, store 2" in listed, "POT" in listed) == (True, False)


def test_a_manager_adds_renames_and_closes_locations(manager):
    set_stock("MUG", 5)
    for name in "Home", "depot":
        manager.post(f"{LOCATIONS}add/", values(manager.get(f"{LOCATIONS}add/")) | {"name": name})
    twin = manager.post(f"{LOCATIONS}add/", values(manager.get(f"{LOCATIONS}add/")) | {"name": "DEPOT"})
    assert "is called that already" in text(twin)
    home = f"{LOCATIONS}{Location.objects.get(name='home').id}/change/"
    assert "It still has stock" in text(manager.post(home, values(manager.get(home)) | {"closed": "on"}))
    manager.post(home, values(manager.get(home)) | {"name": "main", "position": ""})
    assert (levels(), list(Location.objects.values_list("name", flat=True))) == ({"main": (5, 0)}, ["depot", "main"])
    assert SettingChange.objects.filter(subject__startswith="Location").count() == 3
