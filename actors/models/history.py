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
    """The history holds the actor's own row whole. Its children are found by undoing the later changes."""
    if (version is None) == (time is None):
        raise TypeError("Pass either `version` or `time`.")
    actor_type, versions = actor.actor_type, type(actor).history.filter(id=actor.id)
    record = versions.filter(**{"version": version} if time is None else {"history_date__lte": time}).first()
    if record is None:
        raise actor.DoesNotExist(f"{actor} has no such version.")
    (now,) = sql.query(actor_type.sql.read_ids([(actor.tenant, actor.id)]))
    children = {
        name: {row.id: dict(zip(row.__struct_fields__, msgspec.to_builtins(row), strict=True)) for row in rows}
        for name, rows in msgspec.structs.asdict(now.children).items()
    }
    for later in versions.filter(version__gt=record.version, version__lte=now.row.version).only("history_changes"):
        for change in later.child_changes:
            rows = children.get(change.child, {})
            if change.old is None:
                rows.pop(change.id, None)
            else:
                rows[change.id] = rows.get(change.id, {}) | _renamed(actor_type, change.child, change.old)
    past = record.instance
    past._child_rows = {
        name: [
            msgspec.convert(list(map(rows[id].get, declared.table.names)), declared.table.Row) for id in sorted(rows)
        ]
        for name, declared in actor_type.children.items()
        if (rows := children[name]) is not None
    }
    return past


def _renamed(actor_type: Any, child: str, values: dict[str, Any]) -> dict[str, Any]:
    declared = actor_type.children.get(child)
    return declared.table.under_present_names(values) if declared else values
