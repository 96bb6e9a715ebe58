"""Finds every place that knows a customer. It changes nothing."""

from collections.abc import Iterable, Iterator
from typing import Any

import msgspec
from django.db.models import Func, Q, QuerySet, TextField, Value

from actors.models import DeadLetter, Ignored, Letter
from orders import money
from orders.mentions import Person
from orders.messages import EditAddress
from orders.models import Customer, Order, Payment, Refund, Return, Upload
from orders.models.reordering import links_of
from orders.search_text import plain
from orders.services import queries, search
from orders.services.erasure import credits
from orders.services.erasure.traces import Findings, Trace
from orders.status import AWAITING_PAYMENT, OPEN


def find(tenant: str, *, email: str = "", reference: str = "") -> Findings:
    """With no traces if the shop knows no such customer."""
    named = search.by_reference(tenant, reference) if reference else None
    email = named.customer.email if named else email.strip()
    own = dict.fromkeys(_with_email(tenant, email) if email else [named.id] if named else [], "")
    own |= _reorders(tenant, own)
    former = _readdressed_from(tenant, email, own)
    person = Person([email, *known_by(own), *former.values()])
    full_names = {plain(name) for name in known_by(own) if person.named_in(name)}
    for customer in Customer.objects.filter(order__in=former):
        if plain(customer.name) in full_names:
            own[customer.order_id] = "It had this address, and still has their name."
    doubtful = _same_home(tenant, person, own) | _same_name(tenant, person) | _at_former_addresses(tenant, own)
    doubtful |= dict.fromkeys(former, "It had this address. Tick it if the customer is still the same.")
    traces = [*_orders(own, person, sure=True), *_orders(_without(doubtful, own), person, sure=False)]
    mentions = _mentions(tenant, person) | dict.fromkeys(former, "It once had this address.")
    for id, key in _keys(_without(mentions, own)):
        traces.append(Trace("mention", id, key, mentions[id], optional=True))
    traces += [*credits.find(tenant, person, list(own)), *_messages(tenant, email)]
    return Findings(tenant, email, person, [*traces, *_uploads(tenant)] if traces else [])


def _without(reasons: dict[int, str], others: dict[int, str]) -> dict[int, str]:
    return {id: reason for id, reason in reasons.items() if id not in others}


def _keys(ids: Iterable[int]) -> Iterable[tuple[int, str]]:
    return Order.objects.filter(id__in=list(ids)).order_by("id").values_list("id", "key")


def _with_email(tenant: str, email: str) -> list[int]:
    return list(search.with_email(email).filter(order__tenant=tenant).values_list("order_id", flat=True))


def known_by(ids: Iterable[int]) -> list[str]:
    """The e-mail addresses and names that these orders have now."""
    known = set()
    for customer in Customer.objects.filter(order__in=list(ids)):
        addresses = filter(None, [customer.shipping_address, customer.billing_address])
        known |= {customer.email, customer.name, *(address.name for address in addresses)}
    return sorted(known - {""})


def _edits(**which: Any) -> Iterator[tuple[int, dict[str, Any]]]:
    """What each change of a customer's details replaced, with the order's id."""
    edits = Order.history.filter(history_command=EditAddress.stored_name, **which).only("id", "history_changes")
    for version in edits:
        yield from ((version.id, one.old) for one in version.child_changes if one.child == "customers" and one.old)


def once_known_by(ids: Iterable[int]) -> Iterator[str]:
    for _, old in _edits(id__in=list(ids)):
        addresses = filter(None, [old.get("shipping_address"), old.get("billing_address")])
        yield from filter(None, [old.get("email"), old.get("name"), *(address.get("name") for address in addresses)])


def _readdressed_from(tenant: str, email: str, own: dict[int, str]) -> dict[int, str]:
    """The other orders that once had the address, each with the name that it lost along with that."""
    edits = _edits(tenant=tenant, history_changes__icontains=msgspec.json.encode(email).decode()) if email else ()
    had_it = {id: old.get("name", "") for id, old in edits if old.get("email", "").lower() == email.lower()}
    return _without(had_it, own)


def _at_former_addresses(tenant: str, own: dict[int, str]) -> dict[int, str]:
    """Only perhaps theirs, since an address that was mistyped may be a stranger's."""
    emails = sorted({text for text in once_known_by(own) if "@" in text})
    return {id: f"It has {email}, which their order once had." for email in emails for id in _with_email(tenant, email)}


def _same_name(tenant: str, person: Person) -> dict[int, str]:
    ids: list[int] = []
    for name in filter(person.named_in, person.names):
        same = Customer.objects.filter(search__contains=plain(name), name__iexact=name, email="", order__tenant=tenant)
        ids += same.values_list("order_id", flat=True)
    return dict.fromkeys(ids, "It has their name, and no e-mail address.")


def _same_home(tenant: str, person: Person, own: dict[int, str]) -> dict[int, str]:
    """Their name at their street: an order under another e-mail address of theirs, or somebody's gift to them."""
    homes = {home for customer in Customer.objects.filter(order__in=list(own)) for home in _homes(customer, person)}
    ids: list[int] = []
    for name in filter(person.named_in, person.names) if homes else ():
        namesakes = Customer.objects.filter(search__contains=plain(name), order__tenant=tenant)
        ids += (customer.order_id for customer in namesakes if homes & _homes(customer, person))
    return dict.fromkeys(ids, "It has their name and street. If it is a gift to them, its buyer's details go as well.")


def _homes(customer: Customer, person: Person) -> set[tuple[str, str]]:
    addresses = filter(None, [customer.shipping_address, customer.billing_address])
    theirs = (one for one in addresses if one.line1 and person.named_in(one.name or customer.name))
    return {(plain(one.line1), plain(one.postal_code)) for one in theirs}


def _reorders(tenant: str, own: dict[int, str]) -> dict[int, str]:
    """A reorder or an exchange copies the customer. So both are theirs, unless one has gone to somebody else."""
    found: dict[int, str] = {}
    customers = Customer.objects.filter(order__tenant=tenant).select_related("order")
    newest = {one.order.key: one for one in customers.filter(order__in=list(own))}
    while newest:
        pairs = [way for link in sorted(links_of(tenant, list(newest))) for way in (link, link[::-1])]
        known_from = {other: newest[key] for key, other in pairs if key in newest}
        others = customers.filter(order__key__in=list(known_from)).exclude(order__in=[*own, *found])
        newest = {one.order.key: one for one in others if _same_customer(known_from[one.order.key], one)}
        for key, one in newest.items():
            found[one.order_id] = (
                f"It and order {known_from[key].order.key} are linked, as one was placed for the other."
            )
    return found


def _same_customer(one: Customer, other: Customer) -> bool:
    if one.name or other.name:
        return plain(one.name) == plain(other.name)
    return one.shipping_address == other.shipping_address and not other.erased


_SAID_IN_A_RETURN = Func(
    "note",
    "answer",
    Func(
        "lines",
        Value("$[*].reason"),
        template="jsonb_path_query_array(%(expressions)s::jsonpath)::text",
        output_field=TextField(),
    ),
    template="concat_ws(' ', %(expressions)s)",
    output_field=TextField(),
)


def _mentions(tenant: str, person: Person) -> dict[int, str]:
    """Other orders on which staff have typed the customer's full name or address."""
    places: list[tuple[QuerySet[Any], str, str]] = [
        (Order.history.filter(tenant=tenant), "id", "history_change_reason"),
        (Payment.objects.filter(order__tenant=tenant), "order_id", "reference"),
        (Refund.objects.filter(order__tenant=tenant), "order_id", "reference"),
        (Return.objects.filter(order__tenant=tenant).annotate(said=_SAID_IN_A_RETURN), "order_id", "said"),
    ]
    texts: dict[int, str] = {}
    for rows, id, column in places if person.clues else ():
        with_a_clue = Q(*((f"{column}__icontains", clue) for clue in person.clues), _connector=Q.OR)
        # The database cannot take accents off, so all text that may have some is read here.
        likely = rows.filter(with_a_clue | Q((f"{column}__regex", r"[^\x01-\x7f]")))
        found = likely.order_by("pk").values_list(id, column).iterator()
        texts |= {order: text for order, text in found if person.named_in(text)}
    # On a namesake's order, the name means the namesake.
    for customer in Customer.objects.filter(order__in=list(texts)):
        if person.named_in(customer.name) and not person.addressed_in(texts[customer.order_id]):
            del texts[customer.order_id]
    return {id: f"It says “{text[:200]}”." for id, text in texts.items()}


def _orders(reasons: dict[int, str], person: Person, *, sure: bool) -> Iterator[Trace]:
    for order in queries.each_order(sorted(reasons)):
        about = [order.customer.name, order.get_status_display().lower(), money.show(order.total, order.currency)]
        label = f"{order.key} ({', '.join(filter(None, about))})"
        yield Trace("order", order.id, label, reasons[order.id], not sure, sure, list(_warnings(order, person)))


def _warnings(order: Order, person: Person) -> Iterator[str]:
    if order.status == AWAITING_PAYMENT:
        link = "Its payment link closes, and it" if order.payment_url else "It"
        yield f"It waits for {money.show(order.due, order.currency)}. {link} will be cancelled if that does not come."
    elif order.due:
        yield f"{money.show(order.due, order.currency)} is still due, and you will no longer know from whom."
    if owed := order.owed + sum(refund.amount for refund in order.refunds if _awaits_a_person(refund)):
        yield f"{money.show(owed, order.currency)} is still to be paid back, and you will no longer know to whom."
    if order.status in OPEN and order.units_to_ship:
        yield "It has yet to ship. It loses its address, and goes on hold."
    if any(one.is_open for one in order.returns):
        yield "A return is open. It can still be refunded, but nothing can be sent in its place."
    if any(hold.kind == hold.Kind.DISPUTE for hold in order.open_holds):
        yield "Its payment is disputed, and these details may be your evidence."
    if person.hinted_in(order.key):
        yield "Its reference names them, and a reference cannot be changed."


def _awaits_a_person(refund: Refund) -> bool:
    return refund.status == Refund.Status.REQUESTED and not refund.provider


def _messages(tenant: str, email: str) -> Iterator[Trace]:
    """Such a message may be for an order that does not exist, or that is somebody else's."""
    keys: set[str] = set()
    for table in (Letter, DeadLetter, Ignored) if email else ():
        theirs = table.objects.filter(actor=Order.actor_type.name, tenant=tenant, body__email__iexact=email)
        keys.update(theirs.values_list("key", flat=True))
    return (Trace("message", 0, key, "A message for this order has their address.") for key in sorted(keys))


def _uploads(tenant: str) -> Iterator[Trace]:
    for upload in Upload.objects.filter(shop=tenant).order_by("id"):
        loading = upload.stage == Upload.Stage.LOADING
        warnings = ["It is being loaded, so it stays. If it has the customer, erase them afterwards."] * loading
        yield Trace("upload", upload.id, upload.name, warnings=warnings)
