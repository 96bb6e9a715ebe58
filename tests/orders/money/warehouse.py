"""The warehouse's part in a life. It answers each request at once, so that no other step needs to know of it."""

from orders import messages as m


def books(order):
    return order.entry_count, len(order.refunds), order.units_to_ship, order.customer.shipping_address


def ship_all(life):
    for part in life.model.parts:
        part.waiting, part.out = 0, part.out + part.waiting


def lets_through(life, before):
    """Whether the message that has just been taken has had its effect, at once or by the warehouse's leave."""
    if not life.order.waiting_request:
        return True
    life.expect("the books while a request waits", books(life.order), before)
    answer = life.dice.choice([m.ConfirmRecall(), m.ConfirmRecall(), m.Ship("DHL"), m.WithdrawRecall()])
    life.story.append(answer)
    life.desk.send(answer)
    life.happened[f"request met by {answer.stored_name}"] += 1
    if isinstance(answer, m.Ship):
        ship_all(life)
    return isinstance(answer, m.ConfirmRecall)
