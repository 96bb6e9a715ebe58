import time

import pytest

from actors import IllegalTransition
from actors.models import Timer
from actors.testing import drain, race
from examples.account_messages import Deposit
from examples.accounts import Account
from examples.auction import Auction, Bid, HasBids, Offer, Outbid, Watch, Withhold

vase, ada, bob = Auction.ref("vase"), Account.ref("ada"), Account.ref("bob")


@pytest.fixture(autouse=True)
def offered(transactional_db):
    vase.ask(Offer(buy_now=100))
    ada.ask(Deposit(150))


def test_the_hammer_falls_five_minutes_after_the_last_bid(clock, mailoutbox):
    vase.ask(Bid(bob, 10))
    clock.advance(minutes=4)
    vase.ask(Bid(ada, 20))
    clock.advance(minutes=4)
    drain()
    assert Auction.objects.get().status == "OPEN"
    clock.advance(minutes=1)
    drain()
    assert (vase.ask(Watch()), Account.objects.get(key="ada").balance) == ("SOLD", 130)
    assert Auction.objects.get().letter == mailoutbox[0].extra_headers["Message-ID"]


def test_a_watcher_hears_that_the_winner_could_not_pay(mailoutbox):
    def buy():
        while not Auction.objects.get().watchers:
            time.sleep(0.01)
        vase.ask(Bid(ada, 10))
        vase.ask(Bid(bob, 100))
        drain()

    assert race(lambda: vase.ask(Watch(), 60), buy) == ["UNSOLD", None]
    assert (mailoutbox, Timer.objects.count()) == ([], 0)


def test_a_bid_rules_out_lower_ones_and_withholding():
    vase.ask(Bid(ada, 10))
    with pytest.raises(Outbid):
        vase.ask(Bid(bob, 10))
    with pytest.raises(HasBids):
        vase.ask(Withhold())


def test_a_withheld_lot_takes_no_bids():
    vase.ask(Withhold())
    with pytest.raises(IllegalTransition):
        vase.ask(Bid(ada, 10))
