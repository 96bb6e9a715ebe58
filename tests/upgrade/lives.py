"""Orders to which anything may happen, for the cases that nobody thought of."""

from tests.upgrade.trade import ADDRESS, line

#: These move an order on or move money, so they come up more often than those that end it or change nothing.
_LIKELY = {"pay": 4, "ship": 12, "accept": 5, "refund": 4, "release": 6, "receive_return": 3, "edit_lines": 3}
_LIKELY |= {"write_off": 4, "record_payment": 2, "cancel": 0.4, "add_note": 0.1, "edit_address": 0.3, "hold": 0.3}


def begin(trader, dice, reference):
    lines = [
        line(
            dice.choice(["MUG", "POT", "UNTRACKED"]),
            dice.randint(1, 4),
            dice.choice([0, 10, 330, 1000, 1990]),
            requires_shipping=dice.random() < 0.85,
        )
        for _ in range(dice.randint(1, 3))
    ]
    goods = sum(one["quantity"] * one["unit_price"] for one in lines)
    shipping, tax = dice.choice([0, 490, 500]), dice.choice([0, 1, 199, goods * 19 // 100])
    return trader.place(
        reference,
        *lines,
        shipping=shipping,
        tax=tax,
        discount=min(dice.choice([0, 0, 1, 333, goods + tax + 100]), goods + tax + shipping),
        currency=dice.choice(["EUR", "EUR", "USD", "JPY", "KWD"]),
        payment_method=dice.choice(["card", "transfer", "invoice", "cash_on_delivery"]),
        shipping_address=dice.choice([ADDRESS, ADDRESS | {"country": "fr"}, ADDRESS | {"country": "Austria"}, None]),
    )


def go_on(trader, dice, order):
    """One step, which the order may refuse."""
    trader.refresh(order)
    cards = [payment["reference"] for payment in order["payments"] if payment["provider"] and not payment["voided"]]
    if cards and dice.random() < 0.3:
        _at_stripe(trader.stripe, dice, dice.choice(cards))
    elif (
        trader.stripe
        and "pay" in order["actions"]
        and order["due"] >= 100
        and order["currency"] in ("EUR", "USD")
        and dice.random() < 0.3
    ):
        trader.pay_by_card(order)
    else:
        bodies = _bodies(dice, order)
        offered = [name for name in order["actions"] if name in bodies]
        (name,) = dice.choices(offered, [_LIKELY.get(name, 1) for name in offered])
        assert trader.call("POST", f"orders/{order['id']}/{name}/", bodies[name]).status_code < 500


def _at_stripe(stripe, dice, payment):
    disputes = stripe.of(payment, "dispute")
    undecided = [one for one in disputes if one["status"] == "needs_response"]
    refunds = [one for one in stripe.of(payment, "refund") if one["status"] == "succeeded"]
    if undecided:
        stripe.close_dispute(undecided[0]["id"], dice.choice(["won", "lost", "lost"]))
    elif refunds and dice.random() < 0.4:
        stripe.move_refund(dice.choice(refunds)["id"], "failed")
    elif (kept := stripe.kept(payment)) > 0 and not disputes:
        if dice.random() < 0.3:
            stripe.dispute(payment)
        else:
            stripe.refund_in_dashboard(payment, dice.choice([kept, kept // 3 + 1]))


def _bodies(dice, order):
    def one_of(kind):
        return dice.choice(order[kind])["id"] if order[kind] else 1

    due, kept, why = order["due"], order["paid"] - order["refunded"], {"reason": "Agreed by phone"}
    amount = max(dice.choice([1, due - 1, due * 95 // 100, due // 2, due, due + 7, kept, kept // 2]), 1)
    chosen = dice.sample(order["lines"], dice.randint(1, len(order["lines"])))
    some = {"lines": [{"id": one["id"], "quantity": dice.choice([1, 1, 2, one["quantity"] or 1])} for one in chosen]}
    parcel = {"shipment": one_of("shipments")}
    return {
        **{name: {} for name in ("request_payment", "accept", "deliver")},
        **dict.fromkeys(["cancel", "cancel_remainder", "hold"], why),
        **dict.fromkeys(["deliver_parcel", "resend_parcel", "refund_parcel"], parcel),
        "pay": {"amount": due},
        "record_payment": {"amount": amount, "method": "transfer", "reference": f"bank-{dice.randint(1, 6)}"},
        "write_off": why | {"bad_debt": True} | dice.choice([{}, {"amount": due // 20 + 1}]),
        "void_payment": why | {"payment": one_of("payments")},
        "refund": why | dice.choice([{"amount": amount}, some, some | {"shipping": True}, {"shipping": True}]),
        "confirm_refund": {"refund": one_of("refunds")},
        "fail_refund": why | {"refund": one_of("refunds")},
        "reorder": {"reference": f"{order['reference']}-again"},
        "ship": dice.choice([{}, some]),
        "receive_return": dice.choice([{}, some, some, parcel]) | {"refund": dice.random() < 0.7},
        "release": {"hold": one_of("holds")},
        "edit_address": {"shipping_address": ADDRESS | {"country": "NL"}},
        "edit_lines": {"lines": [{"id": one_of("lines"), "quantity": dice.randint(0, 5)}]},
        "add_note": {"text": "Called"},
    }
