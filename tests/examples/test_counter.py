from actors.testing import race
from examples.counter import Add, Counter


def test_a_handler_needs_no_database():
    counter, message = Counter(total=2), Add(3)
    assert counter.add(message) == [message.reply(5)]


def test_callers_at_once_each_get_a_total_of_their_own(transactional_db):
    assert sorted(race(*[lambda: Counter.ref("visits").ask(Add(1))] * 8)) == [1, 2, 3, 4, 5, 6, 7, 8]
