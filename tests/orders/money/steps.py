"""What can happen in a life. Each step sends one message, and tells the model what that means if it was taken.

The order is read to choose sensible commands, and for what they refer to: its state, a parcel's units, or a refund's
amount. None of its prices reaches the model.
"""

from dataclasses import dataclass, replace
from uuid import uuid4

from orders import facts
from orders import messages as m
from tests.orders.cast import ADDRESS
from tests.orders.money import handovers as handovers
from tests.orders.money import returns as returns
from tests.orders.money.baskets import some_product, tax_on
from tests.orders.money.choices import (
    STEPS,
    left_of,
    parts,
    returns_deposit,
    some_amount,
    some_goods,
    some_payment,
    some_units,
    step,
    unconfirmed,
)
from tests.orders.money.life import OPEN
from tests.orders.money.prices import Part


def live(life, length=30):
    life.compare()
    for _ in range(length):
        offered = life.order.actor_type.actions(life.order)
        possible = {function: weight for function, (weight, command) in STEPS.items() if command in offered}
        (chosen,) = life.dice.choices(list(possible), list(possible.values()))
        chosen(life, life.dice, life.order, life.model)
        life.compare()


# Money comes


@step(2, "request_payment")
def request_payment(life, dice, order, model):
    life.send(m.RequestPayment())


@step(8, "accept")
def accept(life, dice, order, model):
    life.send(m.Accept(), life.cash_on_delivery and "cash on delivery")


@step(5)
def pay(life, dice, order, model):
    if not model.due and dice.random() < 0.7:
        return
    amount = max(dice.choice([model.due, model.due, model.due - 3, model.due // 3, model.due + 500]), 1)
    reference = f"pi_{uuid4().hex}"
    by_card = facts.PaymentConfirmed("stripe", [reference], amount, "EUR")
    kind = "late" if order.status == "CANCELLED" else "part" if amount < model.due else "excess" * (amount > model.due)
    if life.send(dice.choice([by_card, m.RecordPayment(amount, "transfer", reference)]), f"{kind or 'full'} payment"):
        model.held += amount


@step(2, "pay")
def pay_exactly(life, dice, order, model):
    """Unlike one that Stripe reports, this card payment can be voided."""
    if life.send(m.Pay(model.due, "stripe", f"pi_{uuid4().hex}"), "full payment"):
        model.held += model.due


@step(2, "write_off")
def write_off(life, dice, order, model):
    amount = dice.choice([None, some_amount(dice, model.due)])
    if life.send(m.WriteOff("Why", amount, bad_debt=order.status not in OPEN), "write-off"):
        model.written_off += amount or model.due


@step(1.5, "void_payment")
def void(life, dice, order, model):
    payment = dice.choice(order.payments)
    if life.send(m.VoidPayment(payment.id, "Void"), "void"):
        carried = sum(one.amount for one in order.refunds if (one.payment, one.status) == (payment.id, "carried"))
        model.held += unconfirmed(order, payment) + carried - payment.amount
        for at, refund in enumerate(order.refunds):
            if refund.payment == payment.id:
                model.goodwill = max(model.goodwill - life.gifts.pop(at, 0), 0)
                model.cheaper(life.advances.pop(at, 0))
        others = [refund for refund in order.refunds if refund.awaits_staff and refund.payment != payment.id]
        for refund in sorted(others, key=lambda one: (not one.excess, -one.id)):
            model.held += refund.amount * (model.due > 0)


# The price changes


@step(4, "edit_lines")
def edit(life, dice, order, model):
    changes, kinds = {}, []
    for at in dice.sample(range(len(order.lines)), dice.choice([1, 1, len(order.lines)])):
        part, quantity, discount, tax = model.parts[at], dice.choice([0, 1, 2, 3, 5, 50]), None, None
        if dice.random() < 0.2:
            discount = quantity * part.price // dice.choice([2, 10])
            tax = tax_on(quantity * part.price - discount, part.rate or 0, part.included)
        changes[part] = m.NewQuantity(order.lines[at].id, quantity, discount, tax)
        kinds += ["edit up" if quantity > part.quantity else "edit down", discount and "edit with a discount"]
    if life.send(m.EditLines(list(changes.values()), payment=some_payment(dice, order)), *kinds):
        for part, change in changes.items():
            model.edit(part, change.quantity, change.discount, change.tax)


@step(1, "edit_lines")
def add_product(life, dice, order, model):
    product = some_product(dice, order.prices_include_tax)
    if life.send(m.EditLines(add=[product]), "product added"):
        model.parts.insert(-1, Part.of(product, order.prices_include_tax))


@step(1, "edit_address")
def move_abroad(life, dice, order, model):
    country = dice.choice(["AT", "FR", "DE"])
    if life.send(m.EditAddress(replace(ADDRESS, country=country)), "change of country"):
        elsewhere = [e for e in life.desk.entries if e.country != country and e.kind in ("sale", "credit")]
        life.expect(
            "left in other countries", (sum(e.amount for e in elsewhere), sum(e.tax for e in elsewhere)), (0, 0)
        )


@step(1.5, "credit")
def credit_amount(life, dice, order, model):
    amount = some_amount(dice, model.price // 2)
    if life.send(m.Credit("Why", amount, payment=some_payment(dice, order)), "credit by amount"):
        model.goodwill += amount


@step(2.5)
def take_off_goods(life, dice, order, model):
    command, (lines, shipping) = dice.choice([m.Credit, m.Refund]), some_goods(dice, order)
    message = command("Why", None, lines, shipping, payment=some_payment(dice, order))
    if life.send(message, lines and f"{command.stored_name} by lines", shipping and "shipping taken off"):
        model.count_for_returns(parts(life, lines))
        model.take_off(parts(life, lines, shipping))


@step(2, "refund")
def refund_amount(life, dice, order, model):
    amount = dice.choice([model.owed, 0]) or some_amount(dice, model.held)
    deposit = returns_deposit(order, model)
    message = m.Refund("Why", amount, by_hand=dice.random() < 0.3, payment=some_payment(dice, order))
    if life.send(message, "deposit returned" if deposit else "owed paid" if model.owed else "refund by amount"):
        for at, refund in life.new_refunds.items():
            life.gifts[at] = model.pay_out(refund.amount) * (not deposit)
            model.goodwill += life.gifts[at]
        life.expect("the amount refunded", sum(refund.amount for refund in life.new_refunds.values()), amount)


@step(0.7, "cancel")
def cancel(life, dice, order, model):
    if life.send(m.Cancel("Why"), "cancel"):
        life.billed_when_cancelled = [part.billed for part in model.parts[:-1]]
        model.take_off({part: part.billed for part in model.parts})


@step(8, "reorder")
def reorder(life, dice, order, model):
    reference, carried = f"{order.key}+", unconfirmed(order) + model.owed
    if life.send(m.Reorder(reference), "reorder", carried and "money carried"):
        model.held = model.owed = 0
        life.compare()
        life.desk.turn_to(reference)
        *lines, shipping = model.parts
        wanted = life.billed_when_cancelled if any(life.billed_when_cancelled) else [line.quantity for line in lines]
        life.begin([part.again(units) for part, units in zip([*lines, shipping], [*wanted, 1], strict=True) if units])
        life.model.held = carried


# Parcels


@step(12, "ship")
def ship(life, dice, order, model):
    lines = dice.choice([None, some_units(dice, order, lambda line: line.to_ship)])
    if life.send(m.Ship("DHL", uuid4().hex, lines), "ship"):
        for part, count in (parts(life, lines) or {part: part.waiting for part in model.parts}).items():
            part.waiting, part.out = part.waiting - count, part.out + count


@step(4, "release")
def release(life, dice, order, model):
    hold = dice.choice(order.open_holds)
    if life.send(m.Release(hold.id)) and hold.kind == "balance":
        life.may_ship_unpaid = True


@step(2, "cancel_remainder")
def cancel_remainder(life, dice, order, model):
    if life.send(m.CancelRemainder("Why", payment=some_payment(dice, order)), "remainder cancelled"):
        dropped = {part: part.waiting for part in model.parts}
        for part in dropped:
            part.waiting = 0
        model.take_off(dropped)


@step(3, "deliver_parcel")
def deliver(life, dice, order, model):
    life.send(m.DeliverParcel(dice.choice(order.open_parcels).id), "delivery")


@step(0.7, "resend_parcel")
def resend(life, dice, order, model):
    life.send(m.ResendParcel(dice.choice(order.open_parcels).id, "DHL", uuid4().hex), "parcel sent again")


@step(1, "refund_parcel")
def lose_parcel(life, dice, order, model):
    parcel = dice.choice(order.open_parcels)
    if life.send(m.RefundParcel(parcel.id, payment=some_payment(dice, order)), "lost parcel"):
        units = {part: min(count, part.out) for part, count in parts(life, parcel.lines).items()}
        model.come_back(units, refund=True, lost=True)


@step(4, "receive_return")
def take_back(life, dice, order, model):
    parcel = dice.choice(order.open_parcels) if order.open_parcels and dice.random() < 0.5 else None
    lines = None if parcel or dice.random() < 0.2 else some_units(dice, order, lambda line: line.out)
    refund = dice.random() < 0.6
    shipping = refund and dice.random() < 0.3
    message = m.ReceiveReturn(lines, parcel and parcel.id, False, refund, shipping, payment=some_payment(dice, order))
    if life.send(message, "refused parcel" if parcel else "return with refund" if refund else "return", "goods back"):
        units = parts(life, parcel.lines if parcel else lines) or {part: part.out for part in model.parts}
        model.come_back({part: min(count, part.out) for part, count in units.items()}, refund)
        life.came_back = True
        model.take_off(parts(life, None, shipping))


# Money goes, or fails to


def report(order, refund, state):
    payment = order.payments.get(refund.payment)
    reference = refund.reference or f"re_{refund.token}"
    return facts.RefundReported("stripe", [payment.reference], refund.amount, state, reference, refund.token)


@step(2)
def end_refund(life, dice, order, model):
    # At a provider, a refund can fail weeks after it succeeded.
    late = [one for one in order.refunds if one.status == "succeeded" and one.provider and not one.chargeback]
    under_way = [one for one in order.refunds if one.status == "requested"] or late
    if not under_way:
        return
    refund = dice.choice(under_way)
    if dice.random() < 0.5:
        life.send(report(order, refund, "succeeded") if refund.provider else m.ConfirmRefund(refund.id), "refund paid")
        return
    failure = report(order, refund, "failed") if refund.provider else m.FailRefund(refund.id, "Why")
    if life.send(failure, "failed refund"):
        model.bounce(refund.amount)


def card_payments(order):
    return [one for one in order.payments if one.provider and not one.voided and left_of(order, one) > 0]


@step(2.5)
def refund_elsewhere(life, dice, order, model):
    if not card_payments(order):
        return
    payment = dice.choice(card_payments(order))
    one_unit = model.parts[0].value(min(model.parts[0].billed, 1))
    amount = min(dice.choice([some_amount(dice, payment.amount), one_unit or 1]), left_of(order, payment))
    # That would be taken for the refund that staff were to pay out.
    if any(one.awaits_staff and one.amount == amount for one in order.refunds):
        return
    state = dice.choice(["pending", "succeeded"])
    life.send(facts.RefundReported("stripe", [payment.reference], amount, state, uuid4().hex), "refund elsewhere")
    at, deposit = len(order.refunds), returns_deposit(order, model)
    life.unexplained[at] = model.pay_out(amount)
    life.advances[at] = life.unexplained[at] * (not deposit)
    model.elsewhere += life.advances[at]


@step(3, "explain_refund")
def explain(life, dice, order, model):
    at = dice.choice([at for at, refund in enumerate(order.refunds) if refund.unexplained])
    purpose = dice.choice(["goods", "goods", "goodwill", "mistake"])
    lines, shipping = some_goods(dice, order) if purpose == "goods" and dice.random() < 0.6 else (None, False)
    kind = "explained by lines" if lines or shipping else f"explained as {purpose}"
    if life.send(m.ExplainRefund(order.refunds[at].id, purpose, lines, shipping), kind):
        advance = life.advances.pop(at)
        if kind != "explained as goods":
            model.cheaper(advance)
            model.count_for_returns(parts(life, lines))
            value = sum(part.take_off(count) for part, count in parts(life, lines, shipping).items())
            life.gifts[at] = (life.unexplained[at] - value) * (purpose != "mistake")
            model.goodwill += life.gifts[at]


@dataclass
class Dispute:
    amount: int
    state: str = ""
    taken: int = 0
    written_off: int = 0


@step(3)
def dispute(life, dice, order, model):
    payments = [order.payments[at] for at in life.disputes] or card_payments(order)
    # A dispute that is lost would wait for the end of a refund at the provider.
    if not payments or any(one.provider and one.status == "requested" for one in order.refunds):
        return
    payment = dice.choice(payments)
    case = life.disputes.setdefault(order.payments.index(payment), Dispute(some_amount(dice, payment.amount)))
    if case.state == "won" or payment.voided:
        return
    appeal = case.state == "lost"
    case.state = "won" if appeal else dice.choice(["lost", "won"] if case.state else ["open", "open", "lost"])
    fact = facts.DisputeReported("stripe", [payment.reference], case.amount, case.state, f"dp_{payment.reference}")
    life.send(fact, "appeal won" if appeal else f"dispute {case.state}")
    if case.state == "lost":
        withdrawn = unconfirmed(order, payment)
        model.held += withdrawn
        case.taken = min(case.amount, left_of(order, payment) + withdrawn)
        surplus = max(model.held - model.price, 0)
        case.written_off = max(case.taken - surplus, 0) * (not returns_deposit(order, model))
        model.pay_out(case.taken)
        model.written_off += case.written_off
    elif appeal:
        model.written_off -= min(model.written_off, case.written_off)
        model.bounce(case.taken)


@step(1)
def export_and_import(life, dice, order, model):
    if life.desk.move_to_another_shop():
        life.story.append("Exported and imported")
        life.happened["export and import"] += 1
