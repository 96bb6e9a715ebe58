"""Finds the stock or order that a key looks like, so that no actor gets a twin that staff cannot tell from it."""

from collections import defaultdict
from collections.abc import Collection

from django.db import models

from actors import Append, Effects, Statement, batch_messages, in_handler, once_per_batch, query
from actors.models import Appended
from orders.messages import Create
from orders.refusals import DuplicateReference, invalid
from orders.text import loosely, tidy

ORDER, STOCK = "orders.Order", "orders.Stock"


class Spelling(Appended):
    """There is one for each tracked SKU.

    An order needs none, as its reference is tidied on the way in. Only those that release 0.1.0 stored in another
    spelling have one, and so do their tidy twins.
    """

    pk = models.CompositePrimaryKey("tenant", "actor", "loose", "key")
    tenant = models.TextField(db_collation="C")
    actor = models.TextField(db_collation="C")
    #: The key, as `text.loosely` gives it.
    loose = models.TextField(db_collation="C")
    key = models.TextField(db_collation="C")

    class Meta:
        default_permissions = ()


# This is the only query that a new order makes, so it also says whether the shop has hold rules. Asking for those
# separately would cost every shop that has none a round trip.
_LOOK_UP = Statement(
    "spellings",
    """select json_build_array(
         array(select json_build_array(s.actor, s.loose, s.key) from json_array_elements($2) wanted, lateral (
           select * from orders_spelling where tenant = $1 and actor = wanted->>0 and loose = wanted->>1 offset 0) s),
         array(select kind from unnest(array['orders.Order', 'orders.Stock']) kind
               where (select 1 from orders_spelling where tenant = $1 and actor = kind limit 1) is null),
         exists(select from orders_holdrule where shop_id = $1))""",
    tuple[list[tuple[str, str, str]], list[str], bool],
)


class Spellings:
    """One shop's. It asks the database once for each key, and not again for a kind of which the shop has none."""

    def __init__(self, tenant: str) -> None:
        self.tenant = tenant
        self._keys: dict[tuple[str, str], list[str]] = defaultdict(list)
        self._absent: list[str] = []
        self.may_have_hold_rules = True

    def load(self, references: Collection[str] = (), skus: Collection[str] = ()) -> "Spellings":
        """Ask for many at once."""
        kinds = [(actor, keys) for actor, keys in ((ORDER, references), (STOCK, skus)) if actor not in self._absent]
        asked = {(actor, loosely(key)) for actor, keys in kinds for key in keys if "\0" not in key}
        if wanted := [one for one in asked if one not in self._keys]:
            found, self._absent, self.may_have_hold_rules = query(_LOOK_UP(self.tenant, wanted))
            self._keys.update({one: [] for one in wanted})
            for actor, loose, key in found:
                self._keys[actor, loose].append(key)
        return self

    def alike(self, actor: str, typed: str) -> list[str]:
        """The stored keys that are this one in any spelling and case. The list is live, for adding to it."""
        if (wanted := (actor, loosely(typed))) not in self._keys:
            self.load([typed] if actor == ORDER else [], [typed] if actor == STOCK else [])
        return self._keys[wanted]

    def key(self, actor: str, typed: str) -> str:
        """The key of the actor that this names, or else the key that a new one gets."""
        alike, tidied = self.alike(actor, typed), tidy(typed)
        same = (key for key in alike if tidy(key) == tidied)
        return typed if typed in alike else tidied if tidied in alike else min(same, default=tidied)

    def tracked_as(self, sku: str) -> list[str]:
        """The tracked SKUs that this could mean. Its case counts only if the shop tracks it in that very case."""
        alike, key = self.alike(STOCK, sku), self.key(STOCK, sku)
        return [key] if key in alike else sorted(alike)


@once_per_batch
def _of_batch(tenant: str) -> Spellings:
    """One query serves all the new orders of a batch."""
    orders = batch_messages(tenant, Create)
    skus = {line.sku for _, order in orders for line in order.lines}
    return Spellings(tenant).load([key for key, _ in orders if key], skus)


def may_have_hold_rules(tenant: str) -> bool:
    return _of_batch(tenant).may_have_hold_rules


def skus_of_new_order(tenant: str, reference: str, skus: list[str]) -> list[str]:
    """Each SKU as the shop tracks it. It refuses an order that would be another's twin."""
    if not reference or reference != tidy(reference):
        raise invalid("reference", "It must be visible text, with plain spaces and its accents composed.")
    if not in_handler():  # A handler that a test calls by itself has no database.
        return list(map(tidy, skus))
    known = _of_batch(tenant).load([reference], skus)
    if known.key(ORDER, reference) != reference:
        raise DuplicateReference
    return as_tracked(known, skus, "lines")


def as_tracked(known: Spellings, skus: list[str], field: str) -> list[str]:
    """Each SKU of the lines in a message's field, as the shop tracks it."""
    known.load(skus=skus)
    meant = {sku: known.tracked_as(sku) or [tidy(sku)] for sku in set(skus)}
    for at, sku in enumerate(skus):
        if len(meant[sku]) > 1:
            raise invalid(f"{field}[{at}].sku", f"The shop tracks {' and '.join(meant[sku])}. Spell it as one of them.")
    return [meant[sku][0] for sku in skus]


def start_tracking(tenant: str, sku: str) -> Effects:
    """Refused beside a SKU in another case, since it is not safe to guess that a count is meant for that one."""
    if not tidy(sku):
        raise invalid("sku", "It must be visible text.")
    if sku in (alike := _of_batch(tenant).alike(STOCK, sku)):
        return []
    if alike:
        raise invalid("sku", f"The shop tracks it as {alike[0]}. Two SKUs must not look alike or differ only in case.")
    alike.append(sku)
    return [Append(Spelling(tenant=tenant, actor=STOCK, loose=loosely(sku), key=sku))]
