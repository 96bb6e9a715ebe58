"""What an account takes. There is no model here, so a client can import it."""

from dataclasses import dataclass

from actors import Askable, Refused


@dataclass(frozen=True)
class Deposit(Askable[int]):
    amount: int


@dataclass(frozen=True)
class Withdraw(Askable[int]):
    amount: int


@dataclass(frozen=True)
class Transfer(Askable[int]):
    to: str
    amount: int


class InsufficientFunds(Refused):
    """The balance is too low."""
