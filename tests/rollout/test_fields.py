"""What `makemigrations` writes for the changed fields of an actor, and what the operations do."""

import pytest
from django.apps import apps
from django.core.management import CommandError
from django.db import connection, models
from django.db.migrations.graph import MigrationGraph
from django.db.migrations.questioner import MigrationQuestioner
from django.db.migrations.state import ModelState, ProjectState

from actors.audit import engine_checks, findings
from actors.rollout.autodetector import MachineAutodetector
from actors.rollout.columns import Columns
from tests.actors.flows.models import Diary, Write


def release(**fields):
    """The diary with these fields besides its own."""
    state = ProjectState()
    for model in *apps.get_app_config("auth").get_models(), apps.get_model("contenttypes.ContentType"):
        state.add_model(ModelState.from_model(model))
    for model in Diary, Diary.history.model:
        state.add_model(described := ModelState.from_model(model))
        described.fields |= {name: field.clone() for name, field in fields.items()}
    return state


def written(before, after):
    detector = MachineAutodetector(before.clone(), after, MigrationQuestioner(specified_apps={"flows"}))
    (migration,) = detector.changes(MigrationGraph())["flows"]
    return migration


def migrate(before, after, how="apply"):
    with connection.schema_editor() as editor:
        getattr(written(before, after), how)(before.clone(), editor)


def sql(statement):
    with connection.cursor() as cursor:
        cursor.execute(statement)
        return [row[0] for row in cursor] if cursor.description else None


@pytest.mark.parametrize(
    ("before", "after", "advice"),
    [
        ({"a": models.IntegerField(default=0)}, {"b": models.IntegerField(default=0)}, 'give `b` db_column="a"'),
        ({"a": models.IntegerField(default=0)}, {"a": models.IntegerField(default=0, db_column="b")}, 'db_column="a"'),
        ({"a": models.IntegerField()}, {}, "Give a a default or null=True"),
        ({"a": models.TextField(unique=True)}, {}, "take away any unique=True"),
    ],
)
def test_a_change_that_would_lose_values_or_break_running_code_is_refused(before, after, advice):
    with pytest.raises(CommandError, match=advice):
        written(release(**before), release(**after))


def test_a_rename_is_written_only_if_it_keeps_the_column(monkeypatch):
    before = release(a=models.IntegerField(default=0))
    kept = written(before, release(b=models.IntegerField(default=0, db_column="a")))
    assert {type(operation).__name__ for operation in kept.operations} == {"AlterField", "RenameField"}
    monkeypatch.setattr(MigrationQuestioner, "ask_rename", lambda *question: True)
    with pytest.raises(CommandError, match='Let `b` keep it, with db_column="a"'):
        written(before, release(b=models.IntegerField(default=0)))


@pytest.mark.django_db
@pytest.mark.parametrize(
    ("field", "default", "value"),
    [
        (models.IntegerField(default=1), 1, 7),
        (models.IntegerField(db_default=1), 1, 7),
        (models.IntegerField(null=True), None, 7),
        (models.TextField(default="it's 100%"), "it's 100%", "x"),
        (models.JSONField(default=list), "[]", "[1]"),
    ],
)
def test_code_without_a_new_field_goes_on_and_its_history_equals_the_row(field, default, value):
    Diary.ref("old").ask(Write("a"))
    migrate(release(), release(size=field))
    sql(f"update flows_diary set size = '{value}'")
    for key in "old", "new":
        Diary.ref(key).ask(Write("b"))
    assert sql("select size from flows_diary order by id") == [value, default]
    versions = sql("select size from flows_historicaldiary order by id, version")
    assert versions == [default, default, value, default, default]
    assert list(findings(engine_checks())) == []


@pytest.mark.django_db
def test_a_field_can_change_its_type_and_be_removed_and_brought_back_until_it_is_pruned():
    without, text, number = (
        release(),
        release(size=models.TextField(default="1")),
        release(size=models.IntegerField(default=1)),
    )
    migrate(without, text)
    migrate(text, number)
    migrate(number, without)
    assert "size" not in [name for name, _, _ in Columns(Diary).stored], "An empty table has nothing to keep."

    Diary.ref("a").ask(Write("a"))
    migrate(without, number)
    sql("update flows_diary set size = 7")
    migrate(number, without)
    migrate(number, without, "unapply")
    assert (sql("select size from flows_diary"), Columns(Diary).retired) == ([7], [])

    migrate(number, without)
    with pytest.raises(CommandError, match="Drop it with `states prune`"):
        migrate(without, number)
    assert list(Columns(Diary).prune()) == ["size"]
    assert Diary.ref("a").ask(Write("b")) == 2
