"""Rows that belong to an actor: loaded under its lock, written with it, and shown in its history."""

from functools import cached_property
from typing import Any, Generic, Self, TypeVar, overload

from django.db import models

from actors.storage.actor_sql import CHILD_IDS, ChildStatements
from actors.storage.rows import Table, table_of

C = TypeVar("C", bound=models.Model)


def parent(actor: str) -> Any:
    """A child's foreign key to its actor. Only the write path sets it, so PostgreSQL need not check it."""
    return models.ForeignKey(actor, models.DO_NOTHING, db_constraint=False, related_name="+", editable=False)


class ChildList(list[C]):
    """An actor's children of one kind, oldest first. A handler changes, adds and removes them in place."""

    __slots__ = ("last_id", "link", "parent_id")
    last_id: int
    link: str
    parent_id: int

    def add(self, child: C) -> C:
        """Append a new child, and give it its id at once."""
        self.number(child)
        self.append(child)
        return child

    def number(self, child: C) -> None:
        self.last_id += 1
        if self.last_id % CHILD_IDS == 0:
            raise OverflowError(f"An actor can number at most {CHILD_IDS - 1:,} rows of {type(child).__name__}.")
        vars(child).update({"id": self.last_id, self.link: self.parent_id})

    def get(self, id: int) -> C | None:
        index = id % CHILD_IDS - 1
        if 0 <= index < len(self) and self[index].pk == id:
            return self[index]
        return next((child for child in self if child.pk == id), None)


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
        untouched = self.name not in values and "_child_rows" in values
        children: list[Any] = values["_child_rows"][self.name] if untouched else getattr(actor, self.name)
        return children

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
            children = ChildList(map(self.table.instance, loaded[self.name]))
        elif actor._state.adding:
            children = ChildList()
        else:
            stored = self.model._default_manager.filter(pk__range=(first_id, first_id + CHILD_IDS - 1))
            children = ChildList(stored.order_by("pk"))
        children.parent_id, children.link = parent_id, self.link
        children.last_id = children[-1].id if children else first_id
        values[self.name] = children
        return children
