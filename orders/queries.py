"""Prepared statements for what every request reads: its key, and whole orders."""

from collections.abc import Iterable
from functools import cache

import msgspec

from actors.storage import sql
from actors.storage.pipeline import Statement, run
from orders.models import Order


class KeyHolder(msgspec.Struct):
    shop: str
    prefix: str
    name: str
    read_only: bool


_KEY_HOLDER = Statement(
    "key_holder",
    """select to_json(k) from (
         select shop_id as shop, prefix, name, read_only from orders_apikey
         where digest = $1 and revoked_at is null) k""",
    KeyHolder,
)


def key_holder(digest: str) -> KeyHolder | None:
    holder: KeyHolder | None = run([_KEY_HOLDER(digest)], retry=True)[0]
    return holder


def orders_at(places: Iterable[tuple[str, int]]) -> list[Order]:
    """By shop and id. Each with its children, from one snapshot and in the order given."""
    return _orders(sql.query(Order.actor_type.sql.read_ids(list(places))))


def orders_by_id(tenant: str, ids: list[int]) -> list[Order]:
    return orders_at((tenant, id) for id in ids)


def order_by_reference(tenant: str, reference: str) -> Order:
    return _orders(sql.query(Order.actor_type.sql.read_key(tenant, reference)))[0]


def newest_orders(tenant: str, status: str | None, before: int, limit: int) -> list[Order]:
    arguments = [tenant, before, limit] + ([status] if status else [])
    return _orders(sql.query(_newest(bool(status))(*arguments)))


@cache
def _newest(by_status: bool) -> Statement:
    # Written as `= any`, a column stays in the sort order, which then only the matching index can give.
    status, order = ("and status = any(array[$4])", "status desc,") if by_status else ("", "")
    rows = f"""select * from orders_order where tenant = any(array[$1]) {status} and id < $2
               order by tenant desc, {order} id desc limit $3::int"""
    return Order.actor_type.sql.reader("newest", rows)


def _orders(loaded: list[object] | None) -> list[Order]:
    return [Order.actor_type.loaded(one) for one in loaded or () if one]
