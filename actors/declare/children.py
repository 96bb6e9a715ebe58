"""Rows that belong to an actor: loaded under its lock, written with it, and shown in its history."""

from collections import UserList
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import contextmanager
from heapq import merge
from typing import Any, Generic, Self, SupportsIndex, TypeVar, overload

from django.db import models
from django.utils.functional import cached_property

from actors.context import current_batch
from actors.storage.actor_sql import CHILD_IDS, ChildStatements
from actors.storage.rows import Row, Table, table_of

C = TypeVar("C", bound=models.Model)


def parent(actor: str) -> Any:
    """A child's foreign key to its actor. Only the write path sets it, so PostgreSQL need not check it."""
    return models.ForeignKey(actor, models.DO_NOTHING, db_constraint=False, related_name="+", editable=False)


class ChildList(UserList[C]):
    """An actor's children of one kind, oldest first. A handler changes, adds and removes them in place.

    `add`, `get`, `where`, `sums`, `len` and an index make instances of only the rows that they give. So a batch of such
    messages does not make, and then compare, thousands of children for each. Any other use makes the whole list.
    """

    last_id: int
    link: str
    parent_id: int
    #: The rows that the handler started from, until the whole list has been made.
    stored: list[Row] | None = None
    #: Until then, the instances that it has been given or has added, by their positions.
    touched: dict[int, C]
    _table: Table
    _length: int

    @classmethod
    def over(cls, stored: list[Row], table: Table) -> Self:
        children = cls.__new__(cls)
        children.stored, children.touched, children._table, children._length = stored, {}, table, len(stored)
        return children

    @cached_property
    def data(self) -> list[C]:  # type: ignore[override]
        make, touched = self._table.instance, self.touched
        whole = [child if at in touched else make(child) for at, child in enumerate(self.peek())]
        self.stored = None
        return whole

    def peek(self) -> list[Any]:
        """The children's columns, to read only."""
        if self.stored is None:
            return self.data
        if not self.touched:
            return self.stored
        rows: list[Any] = self.stored + [None] * (self._length - len(self.stored))
        for at, child in self.touched.items():
            rows[at] = child
        return rows

    def readable(self) -> list[Any]:
        """`peek`, with the value of each `ValueField` as an object and not as JSON."""
        return self.data if self.stored and self._table.has_objects else self.peek()

    def __len__(self) -> int:
        return len(self.data) if self.stored is None else self._length

    def __iter__(self) -> Iterator[C]:
        return iter(self.data)

    @overload  # type: ignore[override]
    def __getitem__(self, index: SupportsIndex) -> C: ...
    @overload
    def __getitem__(self, index: slice) -> list[C]: ...
    def __getitem__(self, index: SupportsIndex | slice) -> C | list[C]:
        if self.stored is None or isinstance(index, slice):
            return self.data[index]
        at = range(self._length)[index]
        if at not in self.touched:
            self.touched[at] = self._table.instance(self.stored[at])
        return self.touched[at]

    def __copy__(self) -> Self:
        return type(self)(self.data)

    def add(self, child: C) -> C:
        """Append a new child, and give it its id at once."""
        self.number(child)
        if self.stored is None:
            self.data.append(child)
        else:
            self.touched[self._length] = child
            self._length += 1
        return child

    def number(self, child: C) -> None:
        self.last_id += 1
        if self.last_id % CHILD_IDS == 0:
            raise OverflowError(f"An actor can number at most {CHILD_IDS - 1:,} rows of {type(child).__name__}.")
        vars(child).update({"id": self.last_id, self.link: self.parent_id})

    def get(self, id: int) -> C | None:
        index = id % CHILD_IDS - 1
        if 0 <= index < len(self) and (child := self[index]).pk == id:
            return child
        return next((child for child in self if child.pk == id), None)

    def where(self, key: Callable[[Any], Hashable], value: Hashable) -> Iterator[C]:
        """The children for which `key` gives the value. It must read only columns, and be no new lambda."""
        if not self.stored:
            return (child for child in self.readable() if key(child) == value)
        with self._remembered(key, self.stored) as (positions, known):
            for at in range(known, len(self.stored)):
                positions.setdefault(key(self._read(self.stored[at])), []).append(at)
        touched = dict(sorted(self.touched.items()))
        unseen = (at for at in positions.get(value, ()) if at not in touched)
        return map(self.__getitem__, merge(unseen, [at for at, child in touched.items() if key(child) == value]))

    def sums(self, term: Callable[[Any], tuple[Hashable, int]]) -> dict[Any, int]:
        """Totals by key, where `term` gives a child's key and amount. It is such a function as `where` takes."""
        if not self.stored:
            return _added({}, map(term, self.readable()))
        with self._remembered(term, self.stored) as (totals, known):
            totals = dict(_added(totals, map(term, map(self._read, self.stored[known:]))))
        replaced = (term(self._read(self.stored[at])) for at in self.touched if at < len(self.stored))
        _added(totals, ((key, -amount) for key, amount in replaced))
        return _added(totals, map(term, self.touched.values()))

    def _read(self, row: Row) -> Row:
        return self._table.with_objects(row) if self._table.has_objects else row

    @contextmanager
    def _remembered(self, function: object, rows: list[Row]) -> Iterator[tuple[dict[Any, Any], int]]:
        """What this batch has worked out with the function, and for how many of the rows. The caller adds the rest.

        It is kept from message to message for as long as rows are only added.
        """
        memo = batch.memo if (batch := current_batch.get()) else {}
        name = self._table, self.parent_id, function
        before, result = memo.pop(name, ([], {}))
        if rows is not before and rows[: len(before)] != before:
            before, result = [], {}
        yield result, len(before)
        memo[name] = rows, result


def _added(totals: dict[Hashable, int], terms: Iterable[tuple[Hashable, int]]) -> dict[Hashable, int]:
    for key, amount in terms:
        totals[key] = totals.get(key, 0) + amount
    return totals


class Children(Generic[C]):
    """Declares an actor's children, as in `lines = Children(Line)`."""

    def __init__(self, model: type[C]) -> None:
        self.model = model

    def __set_name__(self, owner: type[models.Model], name: str) -> None:
        self.owner, self.name = owner, name

    @cached_property
    def table(self) -> Table:
        return table_of(self.model)

    @cached_property
    def sql(self) -> ChildStatements:
        return ChildStatements(self.table)

    @cached_property
    def link(self) -> str:
        fields = self.model._meta.concrete_fields
        return next(
            f.attname for f in fields if isinstance(f.related_model, type) and issubclass(f.related_model, self.owner)
        )

    def peek(self, actor: models.Model) -> list[Any]:
        """The children's columns, to read only. It spares a hot path the making and comparing of instances."""
        values = actor.__dict__
        if self.name in values or "_child_rows" not in values:
            children: ChildList[C] = getattr(actor, self.name)
            return children.readable()
        rows: list[Any] = values["_child_rows"][self.name]
        if not (rows and self.table.has_objects):
            return rows
        # Guards and views may each look, so the objects are made once for these rows.
        made = values.get(memo := f"_peeked_{self.name}")
        if made is None or made[0] is not rows:
            made = values[memo] = rows, list(map(self.table.with_objects, rows))
        return list(made[1])

    def columns(self, actor: models.Model) -> list[Any]:
        """A quicker `peek`, for code that reads no `ValueField`. Those may come as plain JSON."""
        values = actor.__dict__
        if self.name in values or "_child_rows" not in values:
            children: ChildList[C] = getattr(actor, self.name)
            return children.peek()
        rows: list[Any] = values["_child_rows"][self.name]
        return rows

    @overload
    def __get__(self, actor: None, owner: type) -> Self: ...
    @overload
    def __get__(self, actor: models.Model, owner: type) -> ChildList[C]: ...
    def __get__(self, actor: models.Model | None, owner: type) -> Self | ChildList[C]:
        if actor is None:
            return self
        values = actor.__dict__
        parent_id = values["id"] or 0
        first_id = parent_id * CHILD_IDS
        if (loaded := values.get("_child_rows")) is not None:
            children: ChildList[C] = ChildList.over(loaded[self.name], self.table)
        elif actor._state.adding:
            children = ChildList()
        else:
            stored = self.model._default_manager.filter(pk__range=(first_id, first_id + CHILD_IDS - 1))
            children = ChildList(stored.order_by("pk"))
        children.parent_id, children.link = parent_id, self.link
        children.last_id = rows[-1].id if (rows := children.peek()) else first_id
        if numbers := values.get("_last_numbers"):
            children.last_id = max(children.last_id, first_id + numbers.get(self.name, 0))
        values[self.name] = children
        return children
