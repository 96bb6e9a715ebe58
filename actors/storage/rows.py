"""Model instances as plain values. A row is never changed, so it can be compared and rolled back to."""

import json
from collections.abc import Callable, Hashable, Sequence
from datetime import UTC, date, datetime, time
from decimal import ROUND_HALF_UP, Context, Decimal
from functools import cache
from operator import itemgetter
from typing import TYPE_CHECKING, Any, TypeVar
from uuid import UUID

import msgspec
from django.db import DEFAULT_DB_ALIAS, DataError, connection, models
from django.db.models.base import ModelState
from django.db.models.expressions import DatabaseDefault
from django.db.models.sql import Query
from msgspec import inspect
from psycopg.adapt import PyFormat, Transformer
from psycopg.pq import Format

from actors import bodies
from actors.context import in_handler
from actors.errors import NotYet

ActorId = int | UUID | str


class Row(msgspec.Struct, array_like=True, gc=False):
    """One row's values, under its model's attribute names. Each `Table` derives a subclass with those attributes."""

    if TYPE_CHECKING:

        def __getattr__(self, column: str) -> Any: ...
        def __setattr__(self, column: str, value: object) -> None: ...


R = TypeVar("R", bound=Row)

_JSON_TYPES: dict[type, type] = {
    models.BooleanField: bool,
    models.CharField: str,
    models.TextField: str,
    models.IntegerField: int,
    models.DecimalField: Decimal,
    models.DateTimeField: datetime,
    models.DateField: date,
    models.TimeField: time,
    models.UUIDField: UUID,
    models.GenericIPAddressField: str,
}
_ROUNDING = Context(prec=1000, rounding=ROUND_HALF_UP)


class ValueField(models.JSONField):
    """Holds a typed value, such as a `Ref`, a `ReplyTo`, a dataclass, or a list or dict of them."""

    def __init__(self, holds: Any, **options: Any) -> None:
        self.holds = holds
        super().__init__(**options)

    def deconstruct(self) -> tuple[str, str, Any, dict[str, Any]]:
        name, _, args, options = super().deconstruct()
        if "default" in options and not callable(options["default"]):
            options["default"] = msgspec.to_builtins(options["default"])
        return name, "django.db.models.JSONField", args, options

    def _check_default(self) -> list[Any]:
        """Django warns of a default that instances share, which does no harm if it cannot change."""
        return [] if isinstance(self.default, Hashable) else super()._check_default()  # type: ignore[misc]

    def clone(self) -> Any:
        return models.JSONField(**self.deconstruct()[3])

    def from_db_value(self, value: Any, expression: Any, connection: Any) -> Any:
        return value and self.read(value.encode())

    def read(self, stored: bytes) -> Any:
        """Outside a handler it shows what it can. A handler's message waits, or it would store the value incomplete."""
        try:
            return bodies.read(stored, self.holds)
        except NotYet:
            if in_handler():
                raise
        try:
            return msgspec.json.decode(stored, type=self.holds)
        except msgspec.ValidationError:
            # This code's classes cannot hold it at all, and one such row must not fail every list that it is in.
            return msgspec.json.decode(stored)

    def get_prep_value(self, value: Any) -> Any:
        return msgspec.to_builtins(value)

    def value_to_string(self, obj: models.Model) -> Any:
        """For `dumpdata`, which takes plain JSON values from a JSONField."""
        return msgspec.to_builtins(self.value_from_object(obj))


def _overrides(field: "models.Field[Any, Any]", *methods: str) -> bool:
    """Whether the field's class has code of its own for any of these, which the ORM would run and so must we."""
    own = (cls for cls in type(field).__mro__ if cls is not ValueField and not cls.__module__.startswith("django."))
    return any(method in vars(cls) for cls in own for method in methods)


def _is_immutable(info: inspect.Type) -> bool:
    if isinstance(info, inspect.Metadata):
        return _is_immutable(info.type)
    if isinstance(info, inspect.DataclassType):
        frozen = getattr(info.cls, "__dataclass_params__", None)
        return bool(frozen and frozen.frozen) and all(_is_immutable(field.type) for field in info.fields)
    if isinstance(info, inspect.UnionType):
        return all(map(_is_immutable, info.types))
    return isinstance(info, inspect.StrType | inspect.IntType | inspect.BoolType)


def _is_flat_dict(info: inspect.Type) -> bool:
    return isinstance(info, inspect.DictType) and _is_immutable(info.value_type)


def _in_utc(value: Any) -> Any:
    """An offset can carry a time past year 1 or 9999, which PostgreSQL would store and Python never read back."""
    return value.astimezone(UTC) if getattr(value, "tzinfo", None) else value


class _Stored(ModelState):
    adding, db = False, DEFAULT_DB_ALIAS


class Column:
    """How one field travels as JSON. `load` and `dump` are None where the value needs no conversion."""

    load: Callable[[Any], Any] | None = None
    dump: Callable[[Any], Any] | None = None
    holds_objects = False

    def __init__(self, field: Any) -> None:
        self.field = field
        self.name: str = field.attname
        self.quoted = connection.ops.quote_name(field.column)
        self.db_type: str = field.db_type(connection)
        self.cast = ""
        stored = field
        while stored.is_relation:
            stored = stored.target_field
        plain = next((kind for cls, kind in _JSON_TYPES.items() if isinstance(stored, cls)), None)
        self.type: Any
        converts = _overrides(stored, "from_db_value", "get_prep_value", "get_db_prep_value", "get_db_prep_save")
        if isinstance(stored, models.JSONField) and (converts or stored.encoder or stored.decoder):
            self.type, self.load, self.dump = Any, self._from_json, self._to_json
        elif isinstance(stored, ValueField) and bodies.can_differ(stored.holds):
            # The row keeps the JSON as it is stored, so that a field which this code lacks is written back.
            self.type, self.load, self.dump = Any, self._from_stored, self._to_stored
            self.holds_objects = True
        elif isinstance(stored, models.JSONField):
            self.type = getattr(stored, "holds", Any)
            info = inspect.type_info(self.type)
            self.load = None if _is_immutable(info) else dict if _is_flat_dict(info) else self._copy
        elif plain and not converts:
            self.type = plain
            if isinstance(field, models.DecimalField):
                self.dump = self._round
            elif plain is datetime:
                self.dump = _in_utc
        else:
            # Any other value travels as PostgreSQL's text for it, which psycopg and the field convert as usual.
            self.type, self.cast = str, "::text"
            self.load, self.dump = self._from_text, self._to_text

    def _copy(self, value: Any) -> Any:
        """A handler may change a JSON value in place and then refuse, so it never gets the row's own."""
        return msgspec.json.decode(msgspec.json.encode(value), type=self.type)

    def _from_stored(self, value: object) -> Any:
        return self.field.read(msgspec.json.encode(value))

    def _to_stored(self, value: object) -> Any:
        return msgspec.json.decode(msgspec.json.encode(value))

    def _from_json(self, value: object) -> Any:
        return self.field.from_db_value(json.dumps(value), None, connection)

    def _to_json(self, value: object) -> Any:
        return json.loads(json.dumps(self.field.get_prep_value(value), cls=self.field.encoder))

    def _round(self, value: Any) -> Decimal:
        """Round as PostgreSQL will, or the batch's next message would see more digits than were stored."""
        number: Decimal = self.field.to_python(value)
        rounds_past_the_last = Decimal(f"{'9' * self.field.max_digits}5e-{self.field.decimal_places + 1}")
        if number.copy_abs() >= rounds_past_the_last:
            raise DataError(f"The number is too large for {self.field.name}.")
        return number.quantize(Decimal(1).scaleb(-self.field.decimal_places), context=_ROUNDING)

    def _from_text(self, text: str) -> Any:
        name = self.db_type.partition("(")[0].removesuffix("[]")
        info = connection.connection.adapters.types.get(name)
        oid = 0 if info is None else info.array_oid if self.db_type.endswith("[]") else info.oid
        value = Transformer(connection.connection).get_loader(oid, Format.TEXT).load(text.encode())
        convert = getattr(self.field, "from_db_value", None)
        return convert(value, None, connection) if convert else value

    def _to_text(self, value: Any) -> str | None:
        value = self.field.get_db_prep_save(value, connection)
        if value is None:
            return None
        text = Transformer(connection.connection).get_dumper(value, PyFormat.TEXT).dump(value)
        return bytes(text or b"").decode()


def _default(field: Any) -> Any:
    """A constant `db_default` is known at once. An expression stays one until the row is made."""
    constant = field.has_db_default() and not field.has_default() and not hasattr(field.db_default, "as_sql")
    return field.db_default if constant else field.get_default()


def _evaluate(default: Any) -> Any:
    query = Query(None)
    query.add_annotation(models.ExpressionWrapper(default.expression, default.output_field), "value")
    return next(iter(query.get_compiler(DEFAULT_DB_ALIAS).results_iter()))[0]


class Table:
    """Converts between one model's instances and its rows."""

    def __init__(self, model: type[models.Model]) -> None:
        self.model = model
        self.quoted = connection.ops.quote_name(model._meta.db_table)
        self.columns = [Column(field) for field in model._meta.concrete_fields]
        self.names = [column.name for column in self.columns]
        fields = [(column.name, column.type | None) for column in self.columns]
        self.Row: Any = msgspec.defstruct(f"{model.__name__}Row", fields, bases=(Row,))
        self._factories = [c.field for c in self.columns if c.field.has_default() and callable(c.field.default)]
        self._defaults = {c.name: None if c.field in self._factories else _default(c.field) for c in self.columns}
        #: Whether a row holds as plain JSON what an instance holds as objects.
        self.has_objects = any(column.holds_objects for column in self.columns)
        self._object_loads = [(c.name, c.load) for c in self.columns if c.holds_objects and c.load]
        self._values = itemgetter(*self.names)
        self._loads = [(column.name, column.load) for column in self.columns if column.load]
        self._dumps = [(column.name, column.load, column.dump) for column in self.columns if column.dump]
        self._db_defaulted = [column.name for column in self.columns if column.field.has_db_default()]
        # Fields that set their own value in `pre_save`, at every write or only at the first.
        self._set_on_update = [
            c for c in self.columns if getattr(c.field, "auto_now", False) or _overrides(c.field, "pre_save")
        ]
        self._set_on_insert = [
            c for c in self.columns if getattr(c.field, "auto_now_add", False) or c in self._set_on_update
        ]

    def column(self, name: str) -> Column:
        return self.columns[self.names.index(name)]

    @property
    def by_attribute(self) -> str:
        """The table as a subquery whose columns go by the model's attribute names, whatever their `db_column`."""
        columns = ", ".join(f'{column.quoted} as "{column.name}"' for column in self.columns)
        return f"(select {columns} from {self.quoted})"

    def with_objects(self, row: R) -> R:
        """A row to read only, whose `ValueField`s are as an instance would have them."""
        stored = ((name, load, getattr(row, name)) for name, load in self._object_loads)
        return msgspec.structs.replace(row, **{name: load(value) for name, load, value in stored if value is not None})

    def under_present_names(self, stored: dict[str, Any]) -> dict[str, Any]:
        """Values that were stored as JSON by field name. A renamed field keeps its first name as its column's."""
        fields, values = [column.field for column in self.columns], dict(stored)
        renamed = [bodies.Renamed(f.column, to=f.attname) for f in fields if f.column not in self.names]
        bodies.convert(values, [*bodies.field_changes(self.model), *renamed], self.model.__name__, self.names)
        return values

    def initialise(self, instance: models.Model, values: dict[str, Any]) -> bool:
        """Do what `Model.__init__` does, five times as fast, if the values are all for plain columns."""
        if not values.keys() <= self._defaults.keys():
            return False
        instance.__dict__ = {**self._defaults, **values, "_state": ModelState()}
        for field in self._factories:
            if field.attname not in values:
                instance.__dict__[field.attname] = field.get_default()
        return True

    def instance(self, row: Row) -> Any:
        """A model instance that shares nothing changeable with the row. It skips `__init__`, for speed."""
        instance = self.model.__new__(self.model)
        instance.__dict__ = values = msgspec.structs.asdict(row)
        values["_state"] = _Stored()
        for name, load in self._loads:
            if values[name] is not None:
                values[name] = load(values[name])
        return instance

    def unchanged(self, instances: list[Any], rows: Sequence[Row]) -> bool:
        """A quick test that builds no rows. True is certain, but False may only mean that a value is converted."""
        return list(map(self._values, map(vars, instances))) == list(map(msgspec.structs.astuple, rows))

    def row(self, instance: models.Model, before: R | None) -> R:
        """The instance's values, or `before` itself if they are the same."""
        values = instance.__dict__
        for name in self._db_defaulted:
            if isinstance(values[name], DatabaseDefault):
                values[name] = _evaluate(values[name])
        row: R = self.Row(*self._values(values))
        for name, load, dump in self._dumps:
            value = getattr(row, name)
            # PostgreSQL and psycopg may spell one value differently, which must not pass for a change.
            same = load and before and (old := getattr(before, name)) and value == load(old)
            setattr(row, name, old if same else None if value is None else dump(value))
        if before is not None and row == before:
            return before
        for column in self._set_on_insert if before is None else self._set_on_update:
            value = column.field.pre_save(instance, before is None)
            setattr(row, column.name, column.dump(value) if column.dump and value is not None else value)
        return row


@cache
def table_of(model: type[models.Model]) -> Table:
    return Table(model)
