"""How an actor's address, which is its tenant and key, relates to its primary key and its other fields."""

from hashlib import blake2b
from typing import Any

from django.core.exceptions import ValidationError
from django.db import models

from actors.errors import DirectWrite, NotFound
from actors.storage import sql
from actors.storage.actor_sql import LAST_ID, NEXT_ID
from actors.storage.rows import ActorId, Row, Table


class Identity:
    def __init__(self, table: Table) -> None:
        model: Any = table.model
        self.table, self.pk = table, model._meta.pk
        self.has_sequence = isinstance(self.pk, models.AutoField)
        # Text names an actor by key wherever it stands, so an id that is text has to be the key.
        makes_ids = self.has_sequence or (self.pk.has_default() and table.column("id").type is not str)
        self.key_field: str | None = model.key_field if makes_ids else "id"
        self.tenant_field: str | None = model.tenant_field
        #: The columns that the address was made from.
        self.fixed = [c.name for c in table.columns if c.field.name in (self.key_field, self.tenant_field)]
        #: The statement that finds an actor missing also draws its id, which saves a round trip.
        self.numbered_on_load = self.has_sequence and self.key_field != "id"

    def new_key(self) -> str:
        if self.key_field != "id" or not (self.has_sequence or self.pk.has_default()):
            raise TypeError(f"The keys of {self.table.model.__name__} are not ids that it draws. Choose one yourself.")
        if self.has_sequence:
            return str(sql.query(NEXT_ID(self.table.quoted, self.pk.column)))
        return str(self.pk.get_default())

    def new_id(self, key: str) -> ActorId:
        """For an actor that is missing and was not numbered on load. `values` later refuses a key that is no id."""
        id: ActorId = (_spelt(self.pk, key) or key) if self.key_field == "id" else self.pk.get_default()
        return id

    def values(self, tenant: str, key: str) -> dict[str, object]:
        """What the `tenant_field` and the `key_field` of a new actor hold."""
        values = {}
        for name, text in (self.tenant_field, tenant), (self.key_field, key):
            if name:
                field: Any = self.table.model._meta.get_field(name)
                values[field.attname] = value = _spelt(field, text) if text else None
                if value is None and (text or not field.null):
                    raise NotFound(f"There is no such {self.table.model._meta.verbose_name}: {text!r} is no {name}.")
        # The sequence would come to such an id later, and give it to a second actor.
        if self.key_field == "id" and self.has_sequence and not 0 < int(key) <= self._last_id():
            raise NotFound(f"There is no such {self.table.model._meta.verbose_name}. Start one with `new_key()`.")
        return values

    def refuse_move(self, before: Row, after: Row) -> None:
        """Letters and refs would go on naming the old address. None is let through, for `on_delete=SET_NULL`."""
        for name in self.fixed:
            if getattr(after, name) not in (getattr(before, name), None):
                raise DirectWrite(f"The {name} of {self.table.model.__name__} names the actor, and cannot change.")

    def _last_id(self) -> int:
        return sql.query(LAST_ID(self.table.quoted, self.pk.column)) or 0


def _spelt(field: "models.Field[Any, Any]", text: str) -> Any:
    """The value that is written exactly so. "017" is not 17, or two keys would name one row."""
    try:
        value = field.to_python(text)
    except ValidationError:
        return None
    return value if str(value) == text else None


def feed_number(id: ActorId) -> int:
    """The feed finds an actor's events by a number. Any other id is hashed, so a reader must compare the key too."""
    if isinstance(id, int):
        return id
    return int.from_bytes(blake2b(str(id).encode(), digest_size=8).digest(), signed=True)
