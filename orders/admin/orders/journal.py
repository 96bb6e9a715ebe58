"""An order's journal in plain words, a page at a time, with who caused each entry and why."""

from dataclasses import dataclass
from itertools import groupby
from operator import attrgetter

from django.db.models import Sum

from orders.admin.orders.timeline import title_of
from orders.models import Entry, Order
from orders.models.shop import method_label

PAGE = 100

_Kind = Entry.Kind
#: What an entry says if it lowers what is due, and if it raises that.
_WORDS: dict[str, tuple[str, str]] = {
    _Kind.SALE: ("Sale lowered", "Sale"),
    _Kind.CREDIT: ("Credit", "Credit taken back"),
    _Kind.WRITE_OFF: ("Write-off", "Write-off reversed"),
    _Kind.PAYMENT: ("Payment", "Payment voided"),
    _Kind.REFUND: ("Refund failed or withdrawn", "Refund"),
    _Kind.CHARGEBACK: ("Chargeback won back", "Chargeback"),
}


@dataclass(frozen=True)
class Row:
    entry: Entry
    words: str
    #: What is due after it.
    balance: int


@dataclass(frozen=True)
class Group:
    """The entries that one version of the order added."""

    title: str
    by: str
    reason: str
    rows: list[Row]


@dataclass(frozen=True)
class Page:
    #: The sum of the entries before this page.
    brought_forward: int
    groups: list[Group]
    #: The number of the last entry on the page before and on the page after, or 0 if there is no such page.
    earlier: int
    later: int


def page(order: Order, until: int | None = None) -> Page:
    """The entries up to that number, or else the newest. They stop where the order did when it was read."""
    last = min(until or order.entry_count, order.entry_count)
    earlier = max(last - PAGE, 0)
    journal = Entry.objects.filter(order=order.id)
    balance = brought_forward = journal.filter(number__lte=earlier).aggregate(sum=Sum("amount", default=0))["sum"]
    entries = list(journal.filter(number__gt=earlier, number__lte=last).order_by("number"))
    versions = Order.history.filter(id=order.id, version__in={entry.version for entry in entries})
    said = versions.values_list("version", "history_command", "history_by", "history_change_reason")
    causes = {version: (title_of(command), by, reason or "") for version, command, by, reason in said}
    names = {line.id: str(line) for line in order.lines}
    groups = []
    for version, added in groupby(entries, attrgetter("version")):
        rows = []
        for entry in added:
            balance += entry.amount
            rows.append(Row(entry, _words(entry, names), balance))
        groups.append(Group(*causes.get(version, ("Earlier", "", "")), rows))
    return Page(brought_forward, groups, earlier, min(last + PAGE, order.entry_count) * (last < order.entry_count))


def _words(entry: Entry, names: dict[int, str]) -> str:
    what = _WORDS[entry.kind][(entry.amount or entry.tax) > 0]
    if entry.method == "carried":
        return "Carried over to another order" if entry.kind == _Kind.REFUND else f"{what}: carried over"
    if entry.method:
        return f"{what}: {method_label(entry.method).lower()}"
    if entry.line or entry.shipping:
        return f"{what}: {names.get(entry.line or 0, 'shipping')}"
    if entry.kind == _Kind.CREDIT and entry.amount > 0 and entry.cause:
        # As when a return counts a refund that was made elsewhere.
        return "Earlier credit set against this"
    return f"{what}: by amount" if entry.kind == _Kind.CREDIT else what
