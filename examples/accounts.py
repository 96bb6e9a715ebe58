"""Transfers between accounts: two actors that change in one commit."""

from django.db import models

from actors import Effects, Invalid, NotFound, needs, receives
from actors.models import Actor
from examples.account_messages import Deposit, InsufficientFunds, Transfer, Withdraw


class Account(Actor[Deposit | Withdraw | Transfer]):
    balance = models.BigIntegerField(default=0)

    @receives
    def deposit(self, msg: Deposit) -> Effects:
        self.balance += positive(msg.amount)
        return [msg.reply(self.balance)]

    @receives
    def withdraw(self, msg: Withdraw) -> Effects:
        self.take(msg.amount)
        return [msg.reply(self.balance)]

    @receives
    @needs("self", lambda msg: [msg.to])
    def transfer(self, msg: Transfer, accounts: dict[str, "Account"]) -> Effects:
        self.take(msg.amount)
        if msg.to not in accounts:
            raise NotFound(f"There is no account {msg.to}.")
        accounts[msg.to].balance += msg.amount
        return [msg.reply(self.balance)]

    def take(self, amount: int) -> None:
        if positive(amount) > self.balance:
            raise InsufficientFunds(balance=self.balance)
        self.balance -= amount


def positive(amount: int) -> int:
    if amount <= 0:
        raise Invalid("An amount must be positive.")
    return amount
