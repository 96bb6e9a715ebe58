"""Orders whose past is known, so that a test can say what must happen to them after the upgrade."""

from tests.upgrade.trade import line, units

WHY = "Agreed by phone"
TEN = line("MUG", 10, 1000)
TWO_LINES = line("BOOK", 1, 3000), line("LAMP", 1, 7000)

IMPORTS = """\
reference,status,created_at,currency,sku,quantity,unit_price,shipping,tax,discount,paid,refunded,credited,\
shipping_credited,quantity_refunded,line_credited,shipping_country
imported-plain,DELIVERED,2025-03-04T10:00:00Z,EUR,BOOK,2,10.00,5.00,3.80,,,,,,,,CH
imported-refunded,DELIVERED,2025-03-04T10:00:00Z,EUR,BOOK,2,10.00,5.00,3.80,,28.80,4.00,,,,,
imported-credit-alone,SHIPPED,2025-03-05T10:00:00Z,EUR,BOOK,2,10.00,,3.80,,10.00,,7.77,,,,
imported-credit-below-lines,DELIVERED,2025-03-06T10:00:00Z,EUR,BOOK,2,10.00,,3.80,,23.80,1.00,1.00,,1,11.90,
imported-line-overcredited,DELIVERED,2025-03-07T10:00:00Z,EUR,BOOK,2,10.00,5.00,,,25.00,22.00,22.00,,1,22.00,
imported-shipping-credited,DELIVERED,2025-03-08T10:00:00Z,EUR,BOOK,2,10.00,5.00,,,25.00,,0.00,true,,,
imported-cancelled-unrefunded,CANCELLED,2025-03-09T10:00:00Z,EUR,BOOK,2,10.00,5.00,1.00,2.00,24.00,,,,,,
imported-returned,RETURNED,2025-03-10T10:00:00Z,EUR,BOOK,2,10.00,5.00,1.00,,10.00,,,,,,
imported-short,PAID,2025-03-11T10:00:00Z,JPY,BOOK,2,1000,,200,,1500,,,,,,
imported-waiting,AWAITING_PAYMENT,2025-03-12T10:00:00Z,KWD,BOOK,2,1.250,,,,,,,,,,
"""


def _paid(shop, reference, *lines, **fields):
    order = shop.place(reference, *lines, **fields)
    return shop.do(order, "pay", amount=order["total"])


def _on_invoice(shop, reference, *lines, **fields):
    return shop.do(shop.do(shop.place(reference, *lines, payment_method="invoice", **fields), "accept"), "ship")


def _by_card(shop, reference, *lines, ship=True):
    payment = shop.pay_by_card(order := shop.place(reference, *lines))
    return shop.do(order, "ship") if ship else order, payment


def prices(shop):
    shop.do(_paid(shop, "taxed", *TWO_LINES, shipping=500, tax=1900, discount=1190), "ship")
    shop.do(_paid(shop, "coupon-beyond-the-lines", line("MUG", 2, 1000), shipping=500, discount=2200), "ship")
    order = _paid(shop, "edited-down", TEN, tax=1900, discount=1000)
    shop.do(order, "edit_lines", lines=units(order, 6))
    order = shop.place("edited-up", line("MUG", 2, 1000), tax=380, discount=200)
    shop.do(order, "edit_lines", lines=units(order, 4))
    shop.do(order, "pay", amount=order["due"])
    order = _paid(shop, "edited-after-a-refund", TEN, tax=1900)
    shop.do(shop.do(order, "refund", reason=WHY, lines=units(order, 2)), "edit_lines", lines=units(order, 7))
    order = shop.do(_paid(shop, "goodwill", TEN, tax=1900), "ship")
    shop.do(order, "refund", reason=WHY, amount=1190)
    order = shop.do(_paid(shop, "shipping-refunded", TEN, shipping=500), "ship")
    shop.do(order, "refund", reason=WHY, shipping=True)
    order = shop.do(_paid(shop, "partly-returned", line("MUG", 3, 1000), tax=100), "ship")
    shop.do(order, "receive_return", lines=units(order, 1), refund=True)
    shop.do(_paid(shop, "erased", TEN), "refund", reason=WHY, amount=100)
    shop.ok("POST", "customers/erase/", {"reference": "erased"})


def write_offs(shop):
    def bad_debt(reference):
        return shop.do(shop.transfer(_on_invoice(shop, reference, TEN), 3000), "write_off", reason=WHY, bad_debt=True)

    bad_debt("written-off")
    shop.transfer(bad_debt("partly-recovered"), 2000)
    order = bad_debt("written-off-and-partly-returned")
    shop.do(order, "receive_return", lines=units(order, 1), refund=True)
    shop.do(bad_debt("written-off-and-returned"), "receive_return", refund=True)
    order = shop.do(shop.transfer(shop.place("written-off-and-cancelled", TEN), 9500), "write_off", reason=WHY)
    shop.do(order, "cancel", reason=WHY)


def refunds_by_hand(shop):
    shop.do(_paid(shop, "refund-for-staff", TEN), "cancel", reason=WHY)
    order = shop.do(_paid(shop, "refund-failed", TEN), "cancel", reason=WHY)
    shop.do(order, "fail_refund", refund=order["refunds"][0]["id"], reason=WHY)
    shop.do(shop.do(_paid(shop, "carried", TEN), "cancel", reason=WHY), "reorder", reference="carried-to")
    order = shop.transfer(shop.place("voided", TEN), 12000)
    shop.do(order, "void_payment", payment=order["payments"][0]["id"], reason=WHY)


def at_stripe(shop):
    stripe = shop.stripe
    stripe.refund_in_dashboard(_by_card(shop, "dashboard-refund", *TWO_LINES)[1], 3000)
    stripe.refund_in_dashboard(_by_card(shop, "dashboard-refund-unshipped", *TWO_LINES, ship=False)[1], 3000)
    order, payment = _by_card(shop, "dashboard-refund-and-returned", *TWO_LINES)
    stripe.refund_in_dashboard(payment, 3000)
    shop.settle()
    shop.do(order, "receive_return", lines=units(order, 1), refund=True)
    stripe.close_dispute(stripe.dispute(_by_card(shop, "dispute-lost", TEN)[1])["id"], "lost")
    stripe.close_dispute(stripe.dispute(_by_card(shop, "dispute-won", TEN)[1])["id"], "won")
    stripe.dispute(_by_card(shop, "dispute-open", TEN, ship=False)[1])
    shop.settle()


def odd_spellings(shop):
    """As they come when pasted from a web page or a Mac's file name."""
    shop.ok("PUT", "stock/CAFE\u0301/", {"on_hand": 5})
    order = shop.place("odd\u00a0cafe\u0301\u200b", line("CAFE\u0301", 2, 1000))
    shop.do(order, "record_payment", amount=500, method="transfer", reference="bank\u00a0odd\u200b")


def under_way(shop):
    """What waits for a customer or for Stripe when the upgrade comes."""
    stripe = shop.stripe
    for reference, price in ("checkout-open", 1000), ("checkout-also-open", 2000), ("never-paid", 3000):
        shop.do(shop.place(reference, line("MUG", 1, price)), "request_payment")
    order, _ = _by_card(shop, "refund-pending", TEN)
    stripe.refund_status = "pending"
    shop.do(order, "refund", reason=WHY, lines=units(order, 1))
    shop.settle()
    stripe.refund_status = "succeeded"
    # Stripe tells of a refund, and no order has its payment yet.
    shop.place("kept-message", line("MUG", 1, 4242))
    stripe.refund_in_dashboard(stripe.settle(stripe.new_intent(4242, "eur", {})["id"])["id"], 242)
    shop.settle()


def queued(shop):
    """No worker runs after these."""
    for reference in "refund-queued", "refund-sent-unheard":
        shop.do(_by_card(shop, reference, TEN, ship=False)[0], "cancel", reason=WHY)
    shop.do(shop.place("checkout-queued", line("MUG", 1, 4000)), "request_payment")
