from orders.models import Order, Shop
from tests.orders.files.desk import exported, journal, load


def test_upgraded_orders_read_back_from_a_new_export_with_their_journals(shops):
    def money(shop):
        orders = Order.objects.filter(tenant=shop).order_by("id")
        return [
            (
                (one.total, one.paid, one.refunded, one.credited, one.written_off, one.goodwill, one.advanced),
                [(line.credited, line.credited_tax, line.waived, line.ordered) for line in one.lines],
                [(entry.kind, entry.amount, entry.tax, entry.country, entry.at) for entry in journal(one)],
            )
            for one in orders
        ]

    for slug in shops:
        Shop.objects.create(slug=f"{slug}-copy", name="Copy")
        results = load("orders", exported(slug), shop=f"{slug}-copy")
        assert [str(result) for result in results if result.verdict != "done"] == []
        assert money(f"{slug}-copy") == money(slug)
