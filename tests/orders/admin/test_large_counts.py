from actors.admin import types
from orders.admin import home
from tests.orders.cast import paid, place


def test_counting_stops_at_a_limit_and_says_so(shop, admin_client, monkeypatch):
    monkeypatch.setattr(home, "MOST_COUNTED", 2)
    monkeypatch.setattr(types, "_MOST_COUNTED", 2)
    oldest, *_ = place(), place(), paid()

    def new_orders():
        (tile,) = [tile for tile in admin_client.get("/admin/").context["tiles"] if tile.label == "New"]
        page = admin_client.get("/admin/actors/hostedtype/orders.Order/").content.decode()
        return tile.count, tile.is_more, tile.oldest, ">2+<" in page

    assert new_orders() == (2, False, oldest.created_at, False)
    place()
    assert new_orders() == (2, True, oldest.created_at, True)
