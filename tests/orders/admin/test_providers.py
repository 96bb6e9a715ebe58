"""Against the providers' stand-ins."""

import pytest

from orders import messages
from orders.providers.standins.stripe import DECLINED
from tests.orders.admin.staff import ORDERS, Staff, text, values
from tests.orders.cast import place, send
from tests.orders.providers.conftest import shop, world  # noqa: F401

pytestmark = pytest.mark.django_db(transaction=True)


def test_finance_charges_a_saved_card_once_and_is_told_of_a_decline(shop, world):  # noqa: F811
    order, staff = place(), Staff("finance", shop, name="finn")
    url = staff.order(order).context["can"]["charge"].url
    declined = staff.post(url, values(staff.get(url)) | {"customer": "cus_1", "payment_method": DECLINED})
    assert (declined.status_code, send(order).status) == (409, "NEW")
    for _ in range(2):
        page = staff.post(url, values(declined) | {"payment_method": "pm_card_visa"}, follow=True)
    assert (send(order).status, order.paid) == ("PAID", 1500)
    assert (text(page).count("Note by finn"), "Stripe reported" in text(page)) == (1, True)


def test_a_stale_page_charges_nothing(shop, world):  # noqa: F811
    order, staff = place(), Staff("finance", shop)
    url = f"{ORDERS}{order.id}/charge/"
    form = values(staff.get(url)) | {"customer": "cus_1", "payment_method": "pm_card_visa"}
    send(order, messages.EditLines([messages.NewQuantity(order.lines[0].id, 30)]))
    assert "Changed Mug from 3 to 30" in text(staff.post(url, form))
    assert not world.all("payment_intent", order)
