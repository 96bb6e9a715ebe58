"""Each actor type's history: django-simple-history's table, with one row a version. The write path fills it."""

import copy
from datetime import datetime
from typing import Any

import msgspec
import simple_history
from django.db import models
from django.db.models import Exists, OuterRef
from simple_history.manager import HistoricalQuerySet
from simple_history.models import HistoricalRecords

from actors.declare.machine import StatusField
from actors.storage import sql
from actors.storage.records import Change


class Version(models.Model):
    history_command = models.TextField()
    history_from = models.TextField()
    #: Text as well as the user's id, because workers have no user and users get deleted.
    history_by = models.TextField()
    history_changes = models.JSONField(null=True)

    class Meta:
        abstract = True

    @property
    def child_changes(self) -> list[Change]:
        return msgspec.convert(self.history_changes or [], list[Change])


class Versions(HistoricalQuerySet):  # type: ignore[misc]
    def filter(self, *args: Any, **kwargs: Any) -> Any:
        """The user is stored as an id with no foreign key, since a project may have no users."""
        if "history_user" in kwargs:
            user = kwargs.pop("history_user")
            kwargs["history_user_id"] = None if user is None else str(getattr(user, "pk", user))
        return super().filter(*args, **kwargs)

    def latest_of_each(self) -> Any:
        return self.filter(~Exists(self.filter(id=OuterRef("id"), version__gt=OuterRef("version"))))


def _previous(record: Any) -> Any:
    return record.instance_type.history.filter(id=record.id, version__lt=record.version).first()


def _next(record: Any) -> Any:
    return record.instance_type.history.filter(id=record.id, version__gt=record.version).last()


def _editable(field: Any) -> Any:
    field = copy.copy(field)
    field.editable = True
    return field


def register(model: type[models.Model], constraint: str) -> None:
    class Records(HistoricalRecords):  # type: ignore[misc]
        _date_indexing = False

        def post_save(self, **kwargs: Any) -> None:
            """The write path records each version, and a deleted actor takes its history with it."""

        post_delete = pre_delete = post_save

        def fields_included(self, model: type[models.Model]) -> list[Any]:
            """`diff_against` compares only editable fields. The status is not one, to keep it out of forms."""
            return [_editable(f) if isinstance(f, StatusField) else f for f in super().fields_included(model)]

        def get_extra_fields(self, model: type[models.Model], fields: Any) -> dict[str, Any]:
            """The library orders records by their dates, which all the versions of one batch share."""
            neighbours = {"prev_record": property(_previous), "next_record": property(_next)}
            return {**super().get_extra_fields(model, fields), **neighbours}

        def get_meta_options(self, model: type[models.Model]) -> dict[str, Any]:
            return super().get_meta_options(model) | {  # type: ignore[no-any-return]
                "ordering": ["-version"],
                "get_latest_by": "version",
                "default_permissions": (),
                "constraints": [models.UniqueConstraint(fields=["id", "version"], name=constraint)],
            }

    simple_history.register(
        model,
        records_class=Records,
        table_name=getattr(model, "history_table", None),
        bases=[Version],
        historical_queryset=Versions,
        history_id_field=models.BigAutoField(),
        history_change_reason_field=models.TextField(null=True),
        history_user_id_field=models.TextField(null=True),
        no_db_index=[field.name for field in model._meta.fields],
    )


def as_of(actor: Any, version: int | None, time: datetime | None) -> Any:
    if (version is None) == (time is None):
        raise TypeError("Pass either `version` or `time`.")
    versions = type(actor).history.filter(id=actor.id)
    record = versions.filter(**{"version": version} if time is None else {"history_date__lte": time}).first()
    if record is None:
        raise actor.DoesNotExist(f"{actor} has no such version.")
    past = record.instance
    past._child_rows = at_versions(actor.actor_type, actor.tenant, [(actor.id, record.version)])[0]._child_rows
    return past


def at_versions(actor_type: Any, tenant: str, wanted: list[tuple[Any, int]]) -> list[Any]:
    """The history holds an actor's own row whole. Its children are found by undoing the later changes."""
    ids = list(dict.fromkeys(id for id, _ in wanted))
    # In this order, so that the history has every version up to the present that was read.
    present, past = sql.together(
        [actor_type.sql.read_ids([(tenant, id) for id in ids]), actor_type.sql.read_past(wanted)], reading=True
    )
    by_id = dict(zip(ids, present, strict=True))
    actors: list[Any] = []
    for (id, _), (row, later) in zip(wanted, past, strict=True):
        if (now := by_id[id]) is None or row is None or row.version > now.row.version:
            actors.append(None)
            continue
        changes = [change for version, changes in later if version <= now.row.version for change in changes]
        actors.append(actor_type.instance(row, _undone(actor_type, msgspec.structs.asdict(now.children), changes)))
    return actors


def _undone(actor_type: Any, children: dict[str, list[Any]], changes: list[Change]) -> dict[str, list[Any]]:
    for name in children.keys() & {change.child for change in changes}:
        table = actor_type.children[name].table
        rows = {row.id: dict(zip(table.names, msgspec.to_builtins(row), strict=True)) for row in children[name]}
        for change in (change for change in changes if change.child == name):
            if change.old is None:
                rows.pop(change.id, None)
            else:
                rows[change.id] = rows.get(change.id, {}) | table.under_present_names(change.old)
        # The old values have been JSON, in which a dict's keys are text whatever their type.
        values = [list(map(rows[id].get, table.names)) for id in sorted(rows)]
        children[name] = [msgspec.convert(row, table.Row, str_keys=True) for row in values]
    return children
