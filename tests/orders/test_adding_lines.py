import pytest

from actors import Invalid
from orders import messages as m
from orders.models import Entry
from orders.refusals import OutOfStock
from tests.orders.cast import in_state, line, paid, send, set_stock, stock

LAMP = line("LAMP", 2, 5000, discount=2000, tax=1520, tax_rate="19", external_id="77")


def test_a_product_added_to_a_paid_order_is_sold_reserved_and_held_until_it_is_paid(shop):
    set_stock("Lamp", 5)
    order = send(paid(), m.EditLines(add=[LAMP]))
    added = order.lines[1]
    assert (added.sku, added.external_id, added.amount, stock("Lamp")) == ("Lamp", "77", 9520, (5, 2))
    assert (order.total, order.tax, order.discount, order.due) == (11020, 1520, 2000, 9520)
    assert [hold.kind for hold in order.open_holds] == ["balance"]
    assert list(Entry.objects.filter(line=added.id).values_list("kind", "amount", "tax", "tax_rate")) == [
        ("sale", 9520, 1520, "19")
    ]
    assert send(order, m.RecordPayment(9520, "transfer", "rest"), m.Ship()).status == "SHIPPED"


def test_swapping_the_only_line_refunds_just_the_difference(shop):
    order = paid()
    send(order, m.EditLines([m.NewQuantity(order.lines[0].id, 0)], add=[line("CUP", 1, 1200)]))
    assert (order.total, order.refunded, order.due, order.open_holds) == (1200, 300, 0, [])


def test_a_product_that_is_out_is_refused_while_the_order_is_unpaid(shop):
    set_stock("LAMP", 1)
    with pytest.raises(OutOfStock):
        send(in_state("AWAITING_PAYMENT"), m.EditLines(add=[LAMP]))


@pytest.mark.parametrize(("add", "field"), [([], "lines"), ([line(discount=1501)], r"add\[0\].discount")])
def test_an_edit_that_makes_no_sense_names_its_field(shop, add, field):
    with pytest.raises(Invalid, match=field):
        send(paid(), m.EditLines(add=add))
