"""The `states` command, on orders."""

import io
import threading
from pathlib import Path

import pytest
from django.core.management import CommandError, call_command
from django.db import connection, transaction

from actors import Move, StateNotEnabled
from actors.models import Letter, OutboxJob
from actors.rollout import emptying
from actors.rollout.objections import OutOfOrder, check_change
from actors.rollout.progress import Rollout
from actors.testing import drain, race, timers
from orders import messages
from orders.jobs import SendMail
from orders.models import Order
from orders.services.audit import audit
from orders.status import EVERY_STATE, OPEN, SENT, UNPAID
from tests.orders.cast import SHOP, in_state, place, send, set_stock, stock

pytestmark = pytest.mark.usefixtures("shop")


def states(*arguments, errors=None):
    output = io.StringIO()
    call_command("states", *map(str, arguments), stdout=output, stderr=errors or output, verbosity=0)
    return output.getvalue()


def move(source, target, *options):
    return states("move", "orders.Order", source, target, *options)


def statuses():
    return list(Order.objects.order_by("id").values_list("status", flat=True))


class TestDisabledStates:
    def test_a_command_is_refused_with_no_trace_and_passes_once_the_state_is_enabled(self, api):
        order = place()
        states("disable", "orders.Order", "ACCEPTED")
        refused = api.command(order, "accept", idempotency_key="k")
        assert (refused.status_code, refused.json()["code"], send(order).version) == (409, "STATE_NOT_ENABLED", 0)
        states("enable", "orders.Order", "ACCEPTED")
        assert api.command(order, "accept", idempotency_key="k").json()["status"] == "ACCEPTED"

    def test_a_row_that_is_in_one_can_change_and_leave(self):
        order = in_state("ACCEPTED")
        assert "Rows in it: 1" in states("disable", "orders.Order", "ACCEPTED")
        assert send(order, messages.AddNote("Hello"), messages.Pay(1500)).status == "PAID"

    def test_letters_and_timers_wait_for_it_without_using_up_attempts(self, clock):
        told, overdue = place(), in_state("AWAITING_PAYMENT")
        states("disable", "orders.Order", "CANCELLED")
        told.self_ref.tell(messages.Cancel("Why"))
        for _ in range(Order.max_attempts + 1):
            clock.advance(days=8)
            drain(jobs=False)
        assert (statuses(), Letter.objects.get().attempts) == (["NEW", "AWAITING_PAYMENT"], 0)
        states("enable", "orders.Order", "CANCELLED")
        clock.advance(seconds=2)
        drain(jobs=False)
        assert send(told).status == send(overdue).status == "CANCELLED"

    @pytest.mark.django_db(transaction=True)
    def test_disable_waits_for_a_move_that_was_decided_before_it(self):
        order, decided, commit = place(), threading.Event(), threading.Event()

        def accept_slowly():
            with transaction.atomic():
                send(order, messages.Accept())
                decided.set()
                commit.wait(60)

        def disable():
            decided.wait(60)
            try:
                with pytest.raises(CommandError, match="could still enter it"):
                    Rollout(Order.actor_type).disable("ACCEPTED", wait=0)
                with pytest.raises(StateNotEnabled):
                    send(place(), messages.Accept())
            finally:
                threading.Timer(0.3, commit.set).start()
            return states("disable", "orders.Order", "ACCEPTED")

        assert "Rows in it: 1" in race(accept_slowly, disable)[1]


class TestMove:
    @pytest.mark.parametrize("source", EVERY_STATE)
    def test_every_move_gives_a_sound_order_or_is_refused(self, source):
        set_stock("MUG", 100)
        landed = set()
        for target in set(EVERY_STATE) - {source}:
            with transaction.atomic():
                order = in_state(source)
                try:
                    move(source, target)
                    landed.add(target)
                except CommandError:
                    assert send(order).status == source
                assert list(audit()) == []
                transaction.set_rollback(True)
        if source in OPEN:
            possible = {state for state in OPEN if (state in UNPAID) == (source in UNPAID)} | {"CANCELLED"}
        else:
            possible = set() if source == "CANCELLED" else set(SENT)
        assert landed == possible - {source}

    def test_it_is_in_the_history_and_takes_timers_and_stock_along_without_mail(self):
        set_stock("MUG", 5)
        order = in_state("AWAITING_PAYMENT")
        mails = OutboxJob.objects.filter(name=SendMail.stored_name).count()
        move("AWAITING_PAYMENT", "NEW", "--reason", "The bank was down")
        last = send(order).history.first()
        assert (last.history_from, last.status, last.forced_version) == ("AWAITING_PAYMENT", "NEW", order.version)
        assert (last.history_by, last.history_change_reason) == ("states move", "The bank was down")
        assert (timers(order), order.deadline_at, stock()) == ([], None, (5, 0))
        move("NEW", "AWAITING_PAYMENT")
        assert (timers(order), stock()) == (["remind", "payment_timeout"], (5, 3))
        move("AWAITING_PAYMENT", "CANCELLED")
        assert OutboxJob.objects.filter(name=SendMail.stored_name).count() == mails == 1

    def test_a_dry_run_tries_every_row_and_changes_nothing(self):
        place(), place()
        assert "Would move 2" in move("NEW", "ACCEPTED", "--dry-run", "--batch", 1)
        assert statuses() == ["NEW", "NEW"]

    def test_it_goes_on_where_it_was_stopped(self):
        place(), place(), place()
        next(emptying.move(Order.objects.filter(status="NEW"), Move("NEW", "ACCEPTED", "Why"), batch=2, dry_run=False))
        assert statuses() == ["ACCEPTED", "ACCEPTED", "NEW"]
        assert "Moved 1 " in move("NEW", "ACCEPTED")

    def test_a_row_that_is_refused_is_named_and_the_others_move(self):
        set_stock("MUG", 3)
        place(), place(reference="late")
        errors = io.StringIO()
        with pytest.raises(CommandError, match="1 could not be moved"):
            states("move", "orders.Order", "NEW", "AWAITING_PAYMENT", errors=errors)
        assert errors.getvalue().startswith("acme/late: Not enough stock")
        set_stock("MUG", 6)
        assert "Moved 1 " in move("NEW", "AWAITING_PAYMENT")

    def test_a_row_that_leaves_by_itself_first_is_left_alone(self):
        place().self_ref.tell(messages.Pay(1500))
        assert "Another 1 left NEW by themselves" in move("NEW", "CANCELLED")
        assert statuses() == ["PAID"]

    @pytest.mark.usefixtures("other_shop")
    def test_it_can_keep_to_one_shop(self):
        place(), place(shop="rival")
        move("NEW", "ACCEPTED", "--tenant", SHOP)
        assert statuses() == ["ACCEPTED", "NEW"]


@pytest.mark.parametrize(
    ("damage", "fault"),
    [
        ("alter table orders_order drop constraint orders_order_states", "no working CHECK"),
        ("alter table orders_order disable trigger orders_order_moves", "no working trigger"),
        ("""comment on function orders_order_moves is '{"moves": [">NEW"]}'""", "not allow the move from NEW to PAID"),
        ("""comment on function orders_order_moves is '{"moves": [">PAID"]}'""", "allows a start in PAID"),
    ],
)
def test_check_fails_when_the_database_disagrees(damage, fault):
    assert "agree" in states("check", "orders.Order")
    connection.cursor().execute(damage)
    with pytest.raises(CommandError, match=fault):
        states("check", "orders.Order")


def test_status_shows_rows_and_the_next_step():
    in_state("ACCEPTED")
    for state in "ACCEPTED", "RETURNED":
        states("disable", "orders.order", state)
    lines = {line.split()[0]: " ".join(line.split()[1:]) for line in states("status", "orders.Order").split("\n")[:-2]}
    assert lines["NEW"] == "0 yes yes"
    assert lines["ACCEPTED"].startswith("1 yes no wait for its rows to leave, or run `states move orders.Order ACC")
    assert lines["RETURNED"].startswith("0 yes no take it out of the code")


@pytest.mark.parametrize(
    ("command", "error"),
    [
        ("enable orders.Stock NEW", "not an actor type with states"),
        ("enable orders.Order LOST", "has no state LOST"),
        ("disable orders.Order NEW", "starts in NEW"),
        ("move orders.Order NEW NEW", "two different"),
        ("move orders.Order NEW PAID --batch 0", "--batch must be"),
        ("diagram orders.Order --into nowhere.md", "Cannot draw into nowhere.md"),
        ("diagram orders.Order --check", "needs a page"),
    ],
)
def test_bad_input_names_its_cause(command, error):
    with pytest.raises(CommandError, match=error):
        states(*command.split())


def test_a_new_state_cannot_be_the_initial_one_at_once():
    with pytest.raises(OutOfOrder, match="Nothing could be created"):
        check_change("desk.Ticket", ["OPEN"], ["DRAFT", "OPEN"], "DRAFT")


def test_the_diagram_in_the_docs_is_that_of_the_code():
    states("diagram", "orders.Order", "--check", "--into", Path(__file__).parents[2] / "docs/orders.md")


def test_a_diagram_that_has_drifted_fails_the_check_until_it_is_drawn_again(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("Above\n<!-- diagram -->\nstale\n<!-- /diagram -->\nBelow\n")
    with pytest.raises(CommandError, match="out of date"):
        states("diagram", "orders.Order", "--into", page, "--check")
    states("diagram", "orders.Order", "--into", page)
    drawn = states("diagram", "orders.Order")
    assert page.read_text() == f"Above\n<!-- diagram -->\n```mermaid\n{drawn}```\n<!-- /diagram -->\nBelow\n"


@pytest.mark.parametrize(("format", "arrow"), [("mermaid", "    {} --> {}: "), ("dot", '    "{}" -> "{}" [')])
def test_a_diagram_has_each_move_once_and_no_loops(format, arrow):
    drawn = states("diagram", "orders.Order", "--format", format)
    arrows = {(a, b): drawn.count(arrow.format(a, b)) for a in EVERY_STATE for b in EVERY_STATE}
    assert {move: count for move, count in arrows.items() if count} == dict.fromkeys(Order.actor_type.machine.moves, 1)
