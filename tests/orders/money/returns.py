"""The steps of a life that are about returns and exchanges, written from docs/returns.md."""

from collections import defaultdict
from copy import copy
from fractions import Fraction

from orders import messages as m
from tests.orders.money.baskets import some_product
from tests.orders.money.choices import parts, some_payment, some_units, step
from tests.orders.money.model import Claim
from tests.orders.money.prices import Part, nearest, spread


def some_return(life, dice):
    """Its id, and the model's claims for it."""
    at = dice.choice(list(life.model.returns))
    return life.order.returns[at].id, life.model.returns[at]


def line_of(life, part):
    return life.order.lines[life.model.parts.index(part)]


@step(9, "request_return")
def request_return(life, dice, order, model):
    lines = some_units(dice, order, lambda line: line.out)
    wanted = parts(life, lines)
    took = life.send(m.RequestReturn([m.UnitsToReturn(one.id, one.quantity, "Why") for one in lines]), "return request")
    life.expect("the request taken", took, all(count <= model.returnable(part) for part, count in wanted.items()))
    if took:
        model.returns[len(order.returns)] = [Claim(part, count) for part, count in wanted.items()]


@step(2, "approve_return")
def approve_return(life, dice, order, model):
    life.send(m.ApproveReturn(some_return(life, dice)[0]), "return approved")


@step(1, "decline_return")
def decline_return(life, dice, order, model):
    id, claims = some_return(life, dice)
    if life.send(m.DeclineReturn(id, "Why"), "return declined"):
        claims.clear()


@step(1, "withdraw_return")
def withdraw_return(life, dice, order, model):
    id, claims = some_return(life, dice)
    if life.send(m.WithdrawReturn(id), "return withdrawn"):
        for claim in claims:
            claim.awaited = 0


@step(12, "receive_items")
def receive_items(life, dice, order, model):
    id, claims = some_return(life, dice)
    coming = {one: dice.randint(1, one.awaited) for one in claims if one.awaited and dice.random() < 0.8}
    lines = [m.ArrivedUnits(line_of(life, one.part).id, count, dice.randint(0, count)) for one, count in coming.items()]
    if lines and life.send(m.ReceiveItems(id, lines), "goods back"):
        for claim, count in coming.items():
            claim.arrive(count)
            claim.part.out -= count
        life.came_back = True
        life.happened["return in parts"] += any(claim.awaited for claim in claims)


def some_fee(dice):
    return dice.choice([{}, {}, {"fee": dice.choice([1, 150])}, {"fee": 99, "fee_tax_rate": dice.choice(["0", "19"])}])


def settle(life, claims, which, fee=0, fee_tax_rate=None):
    """Takes the units off, and charges the fee. Gives each part with its units, their value and its tax."""
    model, settled = life.model, []
    for claim in claims:
        if units := getattr(claim, which):
            part, tax_off = claim.part, claim.part.tax_off
            claim.settled += units
            model.cheaper(value := part.take_off(units, sent=True))
            settled.append((part, units, value, part.tax_off - tax_off))
    by_rate = defaultdict(lambda: [0, 0])
    for part, _, value, tax in settled:
        if value or tax:
            by_rate[part.rate] = [by_rate[part.rate][0] + value, by_rate[part.rate][1] + tax]
    if fee_tax_rate:
        by_rate = {fee_tax_rate: [100 + int(fee_tax_rate), int(fee_tax_rate)]}
    shares = spread(fee, [value for value, _ in by_rate.values()]) if fee else []
    for (rate, (value, tax)), share in zip(by_rate.items(), shares, strict=False):
        if share:
            sold = Part(1, 0, 0, 0, rate, False, model.parts[0].included)
            model.parts.insert(-1, sold.costing(1, share, nearest(Fraction(tax * share, value))))
    life.came_back = True
    return settled


@step(8, "refund_return")
def refund_return(life, dice, order, model):
    (id, claims), fee, shipping = some_return(life, dice), some_fee(dice), dice.random() < 0.3
    if life.send(
        m.RefundReturn(id, shipping, **fee, payment=some_payment(dice, order)), "return refunded", fee and "fee"
    ):
        settle(life, claims, "unpaid", **fee)
        model.take_off(parts(life, None, shipping))


@step(3, "replace")
def replace(life, dice, order, model):
    if model.returns and dice.random() < 0.8:
        replace_a_return(life, dice, m.Replace)
        return
    lines = some_units(dice, order, lambda line: min(line.shipped, line.refundable))
    wanted = parts(life, lines)
    if life.send(m.Replace(lines=lines), "replaced without coming back"):
        life.expect("replaced twice", any(count > model.replaceable(part) for part, count in wanted.items()), False)
        follow_the_value(life, [Claim(part, count) for part, count in wanted.items()], "open")


@step(6, "exchange")
def exchange(life, dice, order, model):
    if model.returns:
        items = [some_product(dice, order.prices_include_tax) for _ in range(dice.randint(1, 2))]
        replace_a_return(life, dice, m.Exchange, items=items, **some_fee(dice))


def replace_a_return(life, dice, command, **more):
    (id, claims), missing = some_return(life, dice), dice.choice(["wait", "wait", "advance", "keep"])
    early = missing == "advance" and any(claim.awaited for claim in claims)
    if life.send(command(return_id=id, missing=missing, **more), command.stored_name, early and "sent in advance"):
        follow_the_value(life, claims, "unpaid" if missing == "wait" else "open", **more)
        for claim in claims if missing == "keep" else ():
            claim.awaited = 0


def follow_the_value(life, claims, which, items=None, **fee):
    """The new order is held to the model at once. The life then goes on with either of the two."""
    old, order = life.model, life.order
    goodwill, written_off, due, held = min(old.goodwill, old.goods), old.written_off, old.due, old.held
    settled = settle(life, claims, which, **fee)
    goods = [Part.of(item, order.prices_include_tax) for item in items or ()]
    goods = goods or [part.costing(units, value, tax) for part, units, value, tax in settled]
    old.settle()
    old.replaced = True

    price = sum(part.amount for part in goods)
    goodwill = min(max(goodwill - min(old.goodwill, old.goods), 0), price)
    old.goodwill -= goodwill
    carried = min(held - old.held, price - goodwill)
    charged_back = any(case.taken and case.state == "lost" for case in life.disputes.values())
    shortfall = not charged_back and written_off <= sum(part.amount for part in old.parts) // 2
    forgiven = min(written_off - old.written_off, price - goodwill - carried) * shortfall
    paid_out = sum(one.amount for one in life.new_refunds.values() if one.status != "carried")
    life.expect("the difference refunded", paid_out, held - old.held - carried)

    new = copy(life)
    (reference,) = {key for one in order.returns for key in one.replacements} - life.replacements
    life.replacements = life.replacements | {reference}
    life.desk.turn_to(reference)
    new.begin([*goods, Part(1, 0, 0, 0, None, False, order.prices_include_tax)])
    new.model.goodwill, new.model.held, new.model.written_off = goodwill, carried, forgiven
    new.compare()
    on_trust = life.cash_on_delivery or new.model.due <= due - old.due
    life.expect("waits for its money", new.order.status == "AWAITING_PAYMENT", new.model.due > 0 and not on_trust)
    kinds = {
        "difference refunded": paid_out,
        "difference asked for": new.model.due and not on_trust,
        "replaced on trust": new.model.due and on_trust,
        "goodwill carried": goodwill,
        "write-off carried": forgiven,
        "replacement replaced": "replaces" in order.customer.metadata,
    }
    life.happened.update(kind for kind, happened in kinds.items() if happened)
    life.desk.turn_to(order.key)
    if life.dice.random() < 0.6:
        life.next = reference, new
