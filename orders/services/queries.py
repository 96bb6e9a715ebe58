"""Prepared statements for what every request reads: its key, and whole orders."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

import msgspec

from actors import CHILD_IDS, Command, Outcome, Statement, execute, query
from orders.models import Order
from orders.scopes import Scope


class Warehouse(msgspec.Struct):
    """The location that a key is tied to."""

    number: int
    name: str


class KeyHolder(msgspec.Struct):
    shop: str
    prefix: str
    name: str
    read_only: bool
    scopes: frozenset[str]
    warehouse: Warehouse | None = None

    def has(self, scope: Scope) -> bool:
        return "all" in self.scopes or scope.value in self.scopes


_KEY_HOLDER = Statement(
    "key_holder",
    """select to_json(k) from (
         select shop_id as shop, prefix, name, read_only, scopes, (
           select json_build_object('number', l.number, 'name', l.name) from orders_location l
           where l.id = location_id) as warehouse
         from orders_apikey where digest = $1 and revoked_at is null) k""",
    KeyHolder,
)


def key_holder(digest: str) -> KeyHolder | None:
    holder: KeyHolder | None = query(_KEY_HOLDER(digest), retry=True)
    return holder


class Place(NamedTuple):
    """Where an order is, and about how long the longest of its lists is."""

    tenant: str
    id: int
    size: int


#: Orders are loaded together up to this size, which comes to some tens of megabytes.
PORTION = 20_000

# The id of the last line tells how many there are. Whatever else an order gains adds an entry or a version.
_PLACE = f"""json_build_array(a.tenant, a.id, greatest(a.entry_count, a.version, (
               select max(id) % {CHILD_IDS} from orders_line
               where id between a.id * {CHILD_IDS} and a.id * {CHILD_IDS} + {CHILD_IDS - 1})))"""
_PLACES = Statement(
    "order_places",
    f"""select json_agg({_PLACE} order by at)
        from json_array_elements_text($1) with ordinality wanted(id, at), lateral (
          select * from orders_order where id between wanted.id::bigint and wanted.id::bigint order by id limit 1) a""",
    list[Place],
)


def places_of(ids: Iterable[int]) -> list[Place]:
    """Of those that exist, in the order given."""
    return query(_PLACES(list(ids))) or []


# Written as `= any`, a column stays in the sort order, which then only the matching index can give.
_NEWEST = Statement(
    "newest_orders",
    f"""select json_agg({_PLACE} order by a.id desc) from (
          select * from orders_order where tenant = any(array[$1]) and id < $2
          order by tenant desc, id desc limit $3::int) a""",
    list[Place],
)
# The newest of each state come from the index, and the newest of those make the page. `between` keeps the status in
# the sort order. With `= any` on any column but an index's first, PostgreSQL 15 would sort all orders in the state.
_NEWEST_IN_STATES = Statement(
    "newest_orders_in_states",
    f"""select json_agg({_PLACE} order by a.id desc) from (
          select o.* from json_array_elements_text($4) wanted(state), lateral (
            select tenant, id, entry_count, version from orders_order
            where tenant = $1 and status between wanted.state and wanted.state and id < $2
            order by status desc, id desc limit $3::int) o
          order by id desc limit $3::int) a""",
    list[Place],
)


def newest_places(tenant: str, states: Collection[str], before: int, limit: int) -> list[Place]:
    """In any of the states, if some are given."""
    call = _NEWEST_IN_STATES(tenant, before, limit, list(set(states))) if states else _NEWEST(tenant, before, limit)
    return query(call) or []


def portions(places: Iterable[Place]) -> Iterator[list[Place]]:
    """Runs of orders that are small enough to load at once. A larger order is a run by itself."""
    portion: list[Place] = []
    size = 0
    for place in places:
        if portion and size + place.size > PORTION:
            yield portion
            portion, size = [], 0
        portion.append(place)
        size += place.size
    if portion:
        yield portion


def orders_at(places: Iterable[Place]) -> list[Order]:
    """Each with its children, from one snapshot and in the order given. It is for one portion."""
    return _orders(query(Order.actor_type.sql.read_ids([(place.tenant, place.id) for place in places])))


def each_order(ids: Iterable[int]) -> Iterator[Order]:
    """However many and large they are. A caller that keeps them keeps only their `heading`."""
    for portion in portions(places_of(ids)):
        yield from orders_at(portion)


def heading(order: Order) -> Order:
    """A copy with the order's own fields and its customer, and none of its long lists."""
    light: Order = Order.actor_type.table.instance(Order.actor_type.table.row(order, None))
    vars(light)["customers"] = order.customers
    return light


def orders_by_id(tenant: str, ids: list[int]) -> list[Order]:
    return orders_at(Place(tenant, id, 0) for id in ids)


def order_by_reference(tenant: str, reference: str) -> Order:
    return _orders(query(Order.actor_type.sql.read_key(tenant, reference)))[0]


def execute_in_portions(commands: list[Command], ids: Sequence[int | None]) -> list[Outcome]:
    """As `execute`, which would load all the orders at once. Each command comes with its order's id, if it has one."""
    runs = portions(places_of(dict.fromkeys(filter(None, ids))))
    run_of: dict[int | None, int] = {place.id: number for number, run in enumerate(runs) for place in run}
    outcomes: dict[Command, Outcome] = {}
    grouped: dict[int, list[Command]] = defaultdict(list)
    for command, id in zip(commands, ids, strict=True):
        grouped[run_of.get(id, 0)].append(command)
    for together in grouped.values():
        outcomes |= zip(together, execute(together), strict=True)
    return [outcomes[command] for command in commands]


def _orders(loaded: list[object] | None) -> list[Order]:
    return [Order.actor_type.loaded(one) for one in loaded or () if one]
