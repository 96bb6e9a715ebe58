import random

import pytest

from actors import Invalid, NotFound
from actors.testing import race
from examples.account_messages import Deposit, InsufficientFunds, Transfer
from examples.accounts import Account

pytestmark = pytest.mark.django_db(transaction=True)


def balances():
    return dict(Account.objects.values_list("key", "balance"))


def test_transfers_in_every_direction_at_once_lose_no_money():
    keys, rng = ["a", "b", "c"], random.Random(1)
    expected = {key: Account.ref(key).ask(Deposit(1000)) for key in keys}
    plans = [[(*rng.sample(keys, 2), rng.randint(1, 5)) for _ in range(25)] for _ in range(6)]
    for source, to, amount in (transfer for plan in plans for transfer in plan):
        expected[source] -= amount
        expected[to] += amount

    def carry_out(plan):
        for source, to, amount in plan:
            Account.ref(source).ask(Transfer(to, amount), 60)

    assert race(*[lambda plan=plan: carry_out(plan) for plan in plans]) == [None] * 6
    assert balances() == expected


@pytest.mark.parametrize(
    ("transfer", "refusal"),
    [(Transfer("b", 11), InsufficientFunds), (Transfer("b", -1), Invalid), (Transfer("abroad", 1), NotFound)],
)
def test_a_refused_transfer_changes_no_account(transfer, refusal):
    for account in Account.ref("a"), Account.ref("b"), Account.ref("abroad", tenant="other"):
        account.ask(Deposit(10))
    with pytest.raises(refusal):
        Account.ref("a").ask(transfer)
    assert set(balances().values()) == {10}
