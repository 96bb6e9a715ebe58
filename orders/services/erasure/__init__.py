"""Removes a customer's personal details from wherever they are stored. States and money stay as they are.

`find` says what knows the customer, and `erase` takes them out of just that. Whatever staff typed about the customer's
own orders goes too, since notes and reasons quote people.
"""

from dataclasses import replace

from django.db import transaction
from django.dispatch import Signal

from actors import Command, Refused, execute
from orders.mentions import Person
from orders.messages import Erase, StrikeOut
from orders.models import Order, Shop, Upload
from orders.rules.erasing import Eraser
from orders.services import queries
from orders.services.erasure import copies, credits, finding
from orders.services.erasure.finding import find
from orders.services.erasure.traces import Findings, Trace, ids_of

__all__ = ["FindingsChanged", "erase", "erase_customer", "erase_orders", "erasing", "find"]

#: Sent inside the transaction, for whatever else keeps personal details. It has the `person`, and the `orders` that
#: are theirs or else the `mentioning` orders, which are somebody else's.
erasing = Signal()


class FindingsChanged(Refused):
    """What would be erased has changed since it was shown, so nothing has been erased."""


def erase_customer(tenant: str, email: str, *, by: str = "", user_id: object = None) -> int:
    """All that is likely to be about the customer with this e-mail address. Returns how many orders were theirs."""
    return erase(find(tenant, email=email), by=by, user_id=user_id)


def erase_orders(tenant: str, ids: list[int], *, by: str = "", user_id: object = None) -> int:
    findings = Findings(tenant, "", Person([]), [Trace("order", id, "") for id in ids])
    return erase(findings, by=by, user_id=user_id)


@transaction.atomic
def erase(
    findings: Findings,
    *,
    confirmation: str | None = None,
    ticked: list[str] | None = None,
    by: str = "",
    user_id: object = None,
) -> int:
    """Returns how many orders were theirs. `confirmation` is that of the findings that were shown, if any were."""
    if confirmation not in (None, findings.confirmation):
        raise FindingsChanged
    tenant, chosen = findings.tenant, findings.chosen(ticked)
    own = ids_of("order", chosen)
    # A name that an order once had may be a stranger's, so it counts on that order and is not looked for elsewhere.
    person = Person([*findings.person.known_by, *finding.known_by(own), *finding.once_known_by(own)])
    # The shop, then its orders and the credits last, which is how booking a payment locks them.
    Shop.objects.select_for_update(no_key=True).get(slug=tenant)
    for key in sorted({trace.label for trace in chosen if trace.kind == "message"}):
        which = {"actor": Order.actor_type.name, "tenant": tenant, "key": key, "body__email__iexact": findings.email}
        copies.scrub_messages(Eraser(person, key, theirs=True), **which)
    erasers = _erase_from(own, Erase(person.known_by), by, user_id)
    mentioning = sorted(set(ids_of("mention", chosen)) - set(own))
    erasers |= _erase_from(mentioning, StrikeOut(findings.person.known_by), by, user_id)
    credits.scrub(tenant, person, ids_of("payment", chosen), own)
    copies.scrub_bulk_runs(erasers)
    Upload.objects.filter(id__in=ids_of("upload", chosen)).exclude(stage=Upload.Stage.LOADING).only("id").delete()
    return len(own)


def _erase_from(ids: list[int], message: Erase | StrikeOut, by: str, user_id: object) -> dict[int, Eraser]:
    theirs, erasers = isinstance(message, Erase), {}
    blank = Eraser(Person(message.known_by), "", theirs)
    for portion in queries.portions(queries.places_of(ids)):
        locked = Order.objects.select_for_update(no_key=True).filter(id__in=[place.id for place in portion])
        list(locked.order_by("id").values_list("id"))
        orders = queries.orders_at(portion)
        commands = [Command(Order, message, tenant=one.tenant, id=one.id, by=by, user_id=user_id) for one in orders]
        for order, outcome in zip(orders, execute(commands), strict=True):
            outcome.check()
            erasers[order.id] = replace(blank, order=order.key)
            copies.scrub(order, erasers[order.id])
        erasing.send(Order, person=blank.person, orders=orders if theirs else [], mentioning=[] if theirs else orders)
    return erasers
