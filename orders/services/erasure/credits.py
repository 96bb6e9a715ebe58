"""The credits of payment files. One that is on no order is known to be the customer's only by what it says."""

from collections.abc import Iterator

from orders import money
from orders.mentions import Person, stand_in
from orders.models import LoadedStatement, Share, Shop, UnmatchedPayment
from orders.services.erasure.traces import Trace


def find(tenant: str, person: Person, orders: list[int]) -> Iterator[Trace]:
    shares = Share.objects.filter(credit__shop=tenant)
    booked = shares.filter(undone_at=None, order__isnull=False)
    theirs = set(booked.filter(order__in=orders).values_list("credit_id", flat=True))
    noted = {id: note for id, note in shares.exclude(note="").values_list("credit_id", "note") if person.named_in(note)}
    texts = UnmatchedPayment.objects.filter(shop=tenant).values_list("id", "payer", "purpose", "reference")
    named, perhaps = set(noted), set()
    for id, payer, purpose, reference in texts.iterator():
        if person.hinted_in(text := f"{payer}\n{purpose}\n{reference}"):
            if any(map(person.named_in, (payer, purpose, reference))):
                named.add(id)
            elif person.perhaps_in(text):
                perhaps.add(id)
    strangers = set(booked.filter(credit__in=(named | perhaps) - theirs).values_list("credit_id", flat=True))
    zone = Shop.objects.get(slug=tenant).zone
    for credit in UnmatchedPayment.objects.filter(id__in=theirs | named | (perhaps - strangers)).order_by("id"):
        said = ", ".join(filter(None, [credit.payer, credit.purpose, noted.get(credit.id, "")]))
        day = credit.received_at.astimezone(zone)
        label = f"{money.show(credit.amount, credit.currency)} on {day:%-d %b %Y}: {said[:200]}"
        label = label.removesuffix(": ")
        if credit.id in theirs:
            yield Trace("payment", credit.id, label, "It is booked on their order.")
        elif credit.id in strangers:
            yield Trace("payment", credit.id, label, "It names them, and is on another order.", True, likely=False)
        else:
            reason = "It names them." if credit.id in named else "It has only a part of their name."
            waits = credit.status == UnmatchedPayment.Status.OPEN
            warnings = ["It waits to be booked, and you will no longer know whose it is."] * waits
            yield Trace("payment", credit.id, label, reason, True, credit.id in named, warnings)


def scrub(tenant: str, person: Person, ids: list[int], orders: list[int]) -> None:
    """The money stays, and so does the digest, by which its file can be loaded again without booking it twice."""
    booked = Share.objects.filter(order__in=orders, undone_at=None).values_list("credit_id", flat=True)
    ids = [*ids, *booked]
    for credit in (
        UnmatchedPayment.objects.select_for_update(no_key=True).filter(id__in=ids, shop=tenant).order_by("id")
    ):
        credit.payer = credit.purpose = ""
        credit.problem, credit.file_name = person.struck_from(credit.problem), person.struck_from(credit.file_name)
        if person.hinted_in(credit.reference):
            credit.reference = stand_in(tenant, credit.reference)
        credit.save()
    Share.objects.filter(credit__in=ids).update(note="")
    for statement in LoadedStatement.objects.filter(rows__credit__in=ids).distinct():
        LoadedStatement.objects.filter(id=statement.id).update(name=person.struck_from(statement.name))
