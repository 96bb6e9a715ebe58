"""The money that an order keeps is the money that Stripe keeps, through disputes and partial captures."""

from itertools import permutations

import pytest

from orders import messages as m
from tests.orders.cast import place, send
from tests.orders.providers.world import fates


def holds(order):
    return {hold.kind for hold in send(order).open_holds}


def in_every_order(world, story):
    """Yields the order after its story's webhooks have come in each possible sequence."""

    def begin():
        order, payment = story()
        return order, payment, world.intercept()

    *_, bodies = begin()
    for turn in permutations(range(len(bodies))):
        order, payment, bodies = begin()
        for at in turn:
            assert world.post(world.stripe, bodies[at]).status_code == 200
        assert send(order).kept == world.stripe.kept(payment), turn
        yield order


class TestDisputes:
    @pytest.mark.parametrize(
        ("statuses", "kept", "held"),
        [
            (["warning_needs_response", "warning_closed"], 1500, False),
            (["warning_needs_response", "warning_closed", "needs_response"], 1500, True),
            (["warning_needs_response", "needs_response", "lost"], 0, True),
            (["needs_response", "lost", "appeal_under_review"], 0, True),
            (["lost", "appeal_under_review", "won"], 1500, False),
        ],
    )
    def test_each_life_ends_as_at_stripe(self, world, stripe, statuses, kept, held):
        def story():
            order, payment = world.paid()
            dispute = stripe.dispute(payment, statuses[0])
            for status in statuses[1:]:
                stripe.move_dispute(dispute["id"], status)
            return order, payment

        for order in in_every_order(world, story):
            assert (order.kept, bool(holds(order)), order.owed, order.due) == (kept, held, 0, 0)

    @pytest.mark.parametrize(
        ("how", "amount", "kept"),
        [("block", 1500, 1500), ("resolution", 1500, 0), ("refund", 1500, 0), ("refund", 500, 1000)],
    )
    def test_one_that_is_prevented_costs_what_the_cardholder_got(self, world, stripe, how, amount, kept):
        def story():
            order, payment = world.paid()
            stripe.prevent_dispute(stripe.dispute(payment, "warning_needs_response", amount)["id"], how)
            return order, payment

        for order in in_every_order(world, story):
            assert (order.kept, "dispute" in holds(order), order.owed) == (kept, how != "block", 0)
        assert "kept" not in fates()

    def test_an_inquiry_whose_hold_staff_released_holds_again_as_a_chargeback(self, world, stripe):
        order, payment = world.paid()
        dispute = stripe.dispute(payment, "warning_needs_response")
        world.settle()
        send(order, m.Release(send(order).holds[0].id))
        stripe.move_dispute(dispute["id"], "needs_response")
        world.settle()
        assert holds(order) == {"dispute"}


class TestPartialCapture:
    def captured(self, stripe, order, *, linked=False):
        payment = stripe.new_intent(2000, "eur", {} if linked else order.payment_metadata)["id"]
        stripe.capture(payment, 1500)
        if linked:
            send(order, m.Pay(1500, "stripe", payment))
        return order, payment

    @pytest.mark.parametrize("linked", [False, True])
    @pytest.mark.parametrize("version", ["2020-08-27", "2025-02-24.acacia", "2025-03-31.basil"])
    def test_the_rest_of_the_authorisation_is_no_refund(self, world, stripe, version, linked):
        stripe.api_version = version
        for order in in_every_order(world, lambda: self.captured(stripe, place(), linked=linked)):
            assert (order.status, order.kept, order.due, order.owed, holds(order)) == ("PAID", 1500, 0, 0, set())

    @pytest.mark.parametrize("version", ["2025-02-24.acacia", "2025-03-31.basil"])
    def test_a_real_refund_of_just_that_amount_counts(self, world, stripe, version):
        stripe.api_version = version
        order, payment = self.captured(stripe, place())
        stripe.refund_in_dashboard(payment, 500)
        world.settle()
        assert send(order).kept == 1000
        send(order, m.Cancel("Unwanted"))
        world.settle()
        assert (send(order).kept, stripe.kept(payment), order.owed) == (0, 0, 0)

    def test_the_rest_does_count_if_the_whole_authorisation_was_booked(self, world, stripe):
        order, stripe.api_version = place(), "2025-02-24.acacia"
        payment = stripe.new_intent(1500, "eur", {})["id"]
        send(order, m.Pay(1500, "stripe", payment))
        stripe.capture(payment, 1000)
        world.settle()
        assert send(order).kept == 1000
