from actors import Effects
from orders.jobs import MailKind, SendMail
from orders.models.record import OrderRecord as Order


def send(order: Order, kind: MailKind, **details: int) -> Effects:
    """Mail the customer, if they gave an address."""
    return [SendMail(kind, **details)] if Order.customers.peek(order)[0].email else []
