"""An auction: a timer, a reply that comes later, and asks and outside work that do not hold the actor."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from django.db import models

from actors import (
    Answer,
    Askable,
    Effects,
    Message,
    Pipe,
    Ref,
    Refused,
    ReplyTo,
    Request,
    SetTimer,
    Then,
    creates,
    guard,
    on_enter,
    receives,
    transition,
)
from actors.models import Actor, StatusField, ValueField
from examples.account_messages import Withdraw
from examples.letters import SendLetter


@dataclass(frozen=True)
class Offer(Message):
    buy_now: int


@dataclass(frozen=True)
class Bid(Message):
    account: Ref[Withdraw]
    amount: int


@dataclass(frozen=True)
class Hammer(Message):
    internal = True


@dataclass(frozen=True)
class Unpaid(Message):
    internal = True


@dataclass(frozen=True)
class Withhold(Message):
    pass


@dataclass(frozen=True)
class Watch(Askable[str]):
    """Answers with the state that the auction ends in."""


@dataclass(frozen=True)
class Charged(Answer[int]):
    buyer: str


@dataclass(frozen=True)
class Notified(Answer[str]):
    pass


class Outbid(Refused):
    """There is a bid that is as high."""


class HasBids(Refused):
    """Someone has bid already."""


@guard(HasBids)
def no_bids(auction: "Auction") -> bool:
    return auction.best is None


class Auction(Actor[Offer | Bid | Withhold | Watch]):
    status = StatusField(["OPEN", "CHARGING", "SOLD", "UNSOLD"], initial="OPEN", final=["SOLD", "UNSOLD"])
    buy_now = models.BigIntegerField()
    best: Any = ValueField(Bid, null=True)
    watchers: Any = ValueField(list[ReplyTo[str]], default=list)
    letter = models.TextField(default="")

    @creates
    def offer(self, msg: Offer) -> None:
        self.buy_now = msg.buy_now

    @receives(state="OPEN")
    def bid(self, msg: Bid) -> Effects:
        if msg.amount <= (self.best.amount if self.best else 0):
            raise Outbid
        self.best = msg
        if msg.amount >= self.buy_now:
            return [Then(Hammer())]
        return [SetTimer("going", Hammer(), after=timedelta(minutes=5), while_in="OPEN")]

    @transition(field=status, source="OPEN", target="UNSOLD", conditions=[no_bids])
    def withhold(self, msg: Withhold) -> None:
        pass

    @transition(field=status, source="OPEN", target="CHARGING")
    def hammer(self, msg: Hammer) -> None:
        pass

    @on_enter("CHARGING")
    def charge(self) -> Effects:
        account = self.best.account
        return [Request(account, Withdraw(self.best.amount), then=Charged(account.key), timeout=None)]

    @receives(state="CHARGING")
    def charged(self, msg: Charged) -> Effects:
        if msg.failure:
            return [Then(Unpaid())]
        return [Pipe(SendLetter(msg.buyer, f"You won {self.key}"), then=Notified())]

    @transition(field=status, source="CHARGING", target="UNSOLD")
    def unpaid(self, msg: Unpaid) -> None:
        pass

    @transition(field=status, source="CHARGING", target="SOLD")
    def notified(self, msg: Notified) -> None:
        self.letter = msg.value or ""

    @receives(state=["OPEN", "CHARGING"])
    def watch(self, msg: Watch) -> None:
        self.watchers.append(msg.reply_to)

    @receives
    def watch_too_late(self, msg: Watch) -> Effects:
        return [msg.reply(self.status)]

    @on_enter(["SOLD", "UNSOLD"])
    def announce(self) -> Effects:
        watchers, self.watchers = self.watchers, []
        return [watcher.reply(self.status) for watcher in watchers]
