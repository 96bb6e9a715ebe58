"""django-fsm-2 and django-simple-history on an actor, with what their own manuals lead one to expect."""

import asyncio
from uuid import uuid4

import pytest
from django.contrib.auth.models import AnonymousUser, Permission, User
from django.core.exceptions import PermissionDenied
from django.db import DataError, transaction
from django.db.models.signals import post_save, pre_save
from django.test import RequestFactory
from django.utils import timezone
from django_fsm import TransitionConditionsUnmet, TransitionNotAllowed, can_proceed, has_transition_perm
from django_fsm.signals import post_transition, pre_transition
from simple_history.middleware import HistoryRequestMiddleware
from simple_history.signals import post_create_historical_record, pre_create_historical_record
from simple_history.utils import update_change_reason

from actors import NotPermitted, StaleVersion, Then, signals
from actors.checks import check_model
from actors.declare.machine import transitions_of
from actors.models import DeadLetter, Ignored
from actors.testing import drain
from tests.actors.cast import batch, count, crash, do, errors, returning, setting, stored
from tests.actors.zoo.messages import Add, Close, Entered, Kick, Lock, Open
from tests.actors.zoo.models import Counter, Door, Draft, Occupied, TooMuch, Vault, Visitor

pytestmark = pytest.mark.usefixtures("commits")
a, door = Counter.ref("a"), Door.ref("a")


@pytest.fixture
def users(commits):
    ann, bob = (User.objects.create(username=f"{name}-{uuid4().hex}") for name in ("ann", "bob"))
    ann.user_permissions.add(Permission.objects.get(codename="change_vault"))
    yield ann, bob
    User.objects.filter(username__in=[ann.username, bob.username]).delete()


@pytest.fixture
def listen():
    connected = []

    def listen(signal, sender):
        calls = []
        connected.append((signal, lambda **arguments: calls.append(arguments), sender))
        signal.connect(*connected[-1][1:])
        return calls

    yield listen
    for signal, receiver, sender in connected:
        signal.disconnect(receiver, sender)


def tell_and_drain(ref, message, **options):
    ref.tell(message, **options)
    drain()


def test_a_batchs_versions_are_diffed_and_walked_one_by_one():
    batch(Open(), Add(5), Close(), model=Door)
    closed = stored("a", Door).history.latest()
    added = closed.prev_record
    opened = added.prev_record
    assert [(change.field, change.old, change.new) for change in closed.diff_against(added).changes] == [
        ("notes", ["shut", "unshut"], ["shut", "unshut", "shut"]),
        ("status", "open", "closed"),
    ]
    assert added.diff_against(opened).changed_fields == ["count"]
    assert (opened.next_record, closed.next_record, opened.prev_record.prev_record) == (added, None, None)
    assert [(past.version, past.status) for past in Door.history.as_of(timezone.now())] == [(3, "closed")]
    assert stored("a", Door).history.as_of(timezone.now()).version == 3


@pytest.mark.parametrize(
    "send",
    [
        lambda **options: a.ask(Add(), **options),
        lambda **options: asyncio.run(a.aask(Add(), **options)),
        lambda **options: tell_and_drain(a, Add(), **options),
        lambda **options: batch(Add(), **options),
    ],
    ids=["ask", "aask", "tell", "execute"],
)
def test_the_history_has_the_senders_user_and_reason(send, users):
    ann, bob = users
    a.ask(Add())
    send(user=ann, reason="Miscounted", version=1)
    newest = Counter.history.first()
    assert (newest.history_user, newest.history_by) == (ann, ann.username)
    assert (newest.history_change_reason, newest.prev_record.history_user) == ("Miscounted", None)
    assert [list(Counter.history.filter(history_user=user)) for user in (ann, bob)] == [[newest], []]


def test_a_message_for_an_older_version_is_refused():
    a.ask(Add())
    with pytest.raises(StaleVersion):
        a.ask(Add(), version=0)
    tell_and_drain(a, Add(), version=0)
    assert (count(), Ignored.objects.get().reason) == (1, "Expected version 0, but it is 1.")


@pytest.mark.parametrize(("options", "cause"), [({"user": 7}, "takes a user"), ({"version": "1"}, "takes an int")])
def test_an_option_of_the_wrong_type_is_named(options, cause):
    with pytest.raises(TypeError, match=cause):
        a.tell(Add(), **options)


def test_a_replayed_letter_keeps_its_user_and_reason(users, time):
    failures = [crash, crash]
    a.tell(do(lambda actor, msg: (failures and failures.pop()()) or [Then(Add())]), user=users[0], reason="Asked")
    drain()
    time.advance(minutes=1)
    drain()
    DeadLetter.objects.get().replay()
    drain()
    newest = Counter.history.first()
    assert (newest.count, newest.history_user, newest.history_change_reason) == (1, users[0], "Asked")


def test_a_handler_or_the_librarys_helper_sets_the_reason_and_the_user(users):
    batch(setting(count=1, _change_reason="Set", _history_user=users[1]), Add())
    assert [(v.history_change_reason, v.history_user) for v in Counter.history.all()[:2]] == [
        ("", None),
        ("Set", users[1]),
    ]
    update_change_reason(stored(), "Afterwards")
    assert [v.history_change_reason for v in Counter.history.all()] == ["Afterwards", "Set", ""]


def test_the_librarys_middleware_supplies_the_user(users, settings):
    settings.MIDDLEWARE = ["simple_history.middleware.HistoryRequestMiddleware"]
    request = RequestFactory().get("/")
    request.user = users[1]
    HistoryRequestMiddleware(lambda request: Vault.ref("a").ask(Open()))(request)
    assert Vault.history.first().history_user == users[1]


def test_a_transitions_permission_holds_for_the_user_who_asks(users):
    ann, bob = users
    vault = Vault.ref(bob.username)
    for user in bob, AnonymousUser():
        with pytest.raises(PermissionDenied, match="may not open"):
            vault.ask(Open(), user=user)
    vault.ask(Open(), user=ann)
    assert errors(batch(Close(), model=Vault, key=bob.username, user=ann)) == [NotPermitted]
    vault.ask(Close(), user=bob)
    vault.ask(returning(Then(Open())), user=bob)
    vault.ask(Close())
    assert [v.status for v in Vault.history.all()] == ["closed", "open", "closed", "open", "closed"]


def test_a_queued_message_has_the_permissions_that_its_user_has_by_then(users):
    ann, bob = users
    gone = User.objects.create(username=uuid4().hex, is_superuser=True)
    for key, user in {"ann": ann, "bob": bob, "anonymous": AnonymousUser(), "gone": gone}.items():
        Vault.ref(key).tell(Open(), user=user)
    gone.delete()
    drain()
    assert list(Vault.objects.values_list("key", "status")) == [("ann", "open")]
    assert list(Ignored.objects.values_list("code", flat=True)) == ["NOT_PERMITTED"] * 3


def test_the_librarys_questions_are_answered(users):
    ann, bob = users
    Vault.ref("a").ask(Add())
    vault = stored("a", Vault)
    assert (can_proceed(vault.open), can_proceed(vault.close)) == (True, False)
    assert (has_transition_perm(vault.open, ann), has_transition_perm(vault.open, bob)) == (True, False)
    assert [t.name for t in vault.get_available_status_transitions()] == ["open"]
    assert [[t.name for t in vault.get_available_user_status_transitions(user)] for user in users] == [["open"], []]
    assert sorted(t.name for t in vault.get_all_status_transitions()) == ["close", "open"]


def test_each_way_of_being_turned_down_is_a_transition_not_allowed():
    with pytest.raises(TransitionNotAllowed):
        door.ask(Close())
    with pytest.raises(TransitionConditionsUnmet) as unmet:
        Draft.ref("shy").ask(Open())
    assert (unmet.value.code, unmet.value.failed_condition.__name__) == ("ILLEGAL_TRANSITION", "<lambda>")
    batch(Open(), Entered("ann"), Close(), model=Door)
    for _ in "first", "replayed":
        with pytest.raises(TransitionNotAllowed) as refusal:
            door.ask(Lock(), idempotency_key="lock")
        assert type(refusal.value) is Occupied


def test_transition_signals_come_once_and_only_for_committed_moves(listen):
    before, after = listen(pre_transition, Door), listen(post_transition, Door)

    def open_and_refuse(actor, msg):
        actor.open(Open())
        raise TooMuch

    # The overflow fails in the database, so the messages before it are rolled back and run again.
    outcomes = batch(do(open_and_refuse), Open(), Close(), Add(2**31), Kick(), Kick(), model=Door)
    assert errors(outcomes) == [TooMuch, None, None, DataError, None, None]
    moves = [("open", "closed", "open"), ("close", "open", "closed"), ("kick", "closed", "closed")]
    moves.append(("kick", "closed", "broken"))
    assert [(call["name"], call["source"], call["target"]) for call in after] == moves
    assert [
        (b["name"], b["instance"].status, a["instance"].status) for b, a in zip(before, after, strict=True)
    ] == moves
    assert (after[0]["method_args"], after[0]["field"].name) == ((Open(),), "status")


def test_changed_follows_each_version_and_waits_for_the_callers_commit(listen):
    changes, moves = listen(signals.changed, Door), listen(post_transition, Door)
    saves = listen(pre_save, Door), listen(post_save, Door)
    with transaction.atomic():
        door.ask(Kick())
        transaction.set_rollback(True)
    with transaction.atomic():
        batch(Open(), Entered("ann"), Add(1000), returning(), model=Door, by="mia", reason="Visit")
        assert changes == moves == []
    assert [
        (c["name"], c["created"], c["source"], c["instance"].status, len(c["instance"].visitors)) for c in changes
    ] == [
        ("start", True, "", "closed", 0),
        ("open", False, "closed", "open", 0),
        (Entered.stored_name, False, "open", "open", 1),
    ]
    assert (changes[1]["by"], changes[1]["reason"], len(moves), saves) == ("mia", "Visit", 1, ([], []))


def test_a_receiver_that_fails_changes_no_outcome():
    signals.changed.connect(fail := lambda **_: crash(), Counter)
    assert (a.ask(Add()), count()) == (1, 1)
    signals.changed.disconnect(fail, Counter)


def test_the_historys_own_signal_gives_each_record(listen, users):
    calls = listen(post_create_historical_record, Counter.history.model)
    batch(Add(), user=users[0])
    assert [call["history_instance"] for call in calls] == list(Counter.history.order_by("version"))
    assert (calls[1]["instance"].count, calls[1]["history_user"]) == (1, users[0])


def test_check_refuses_what_cannot_work_and_gives_the_way_out(listen, monkeypatch):
    def hints():
        return {found.id: found.hint for found in check_model(Vault) if found.is_serious()}

    assert hints() == {}
    monkeypatch.setattr(transitions_of(Vault.open)["closed"], "on_error", "closed")
    monkeypatch.setattr(Vault, "handler_timeout", 60)
    listen(pre_create_historical_record, Vault.history.model)
    assert hints().keys() == {"actors.E030", "actors.E031", "actors.E032"}
    assert "otherwise=" in hints()["actors.E030"]


@pytest.mark.parametrize("together", [False, True])
def test_a_removed_childs_id_is_never_given_again(together):
    add = do(lambda door, msg: [msg.reply(door.visitors.add(Visitor(name="new")).id % 1000)])
    remove = do(lambda door, msg: [msg.reply(door.visitors.pop().id % 1000)])
    passing = do(lambda door, msg: [msg.reply(door.visitors.add(Visitor()) and door.visitors.pop().id % 1000)])
    messages = add, add, remove, add, remove, remove, passing, add
    outcomes = batch(*messages, model=Door) if together else [batch(m, model=Door)[0] for m in messages]
    assert [outcome.check().reply for outcome in outcomes] == [1, 2, 2, 3, 3, 1, 4, 5]
