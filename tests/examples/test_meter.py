import time

import pytest

from actors import checkpoint
from examples.meter import Bill, Meter, consume

pytestmark = pytest.mark.django_db(transaction=True)

meter = Meter.ref("hall")


def test_only_new_lines_are_taken_and_a_bad_reading_is_left_out(tmp_path):
    log = tmp_path / "hall.log"
    log.write_text("1\n2\n")
    assert (consume("hall", log), meter.ask(Bill())) == (2, 3)
    log.write_text("1\n2\n-9\n40\n")
    assert (consume("hall", log), meter.ask(Bill())) == (4, 40)


def test_a_consumer_that_is_killed_resumes_and_bills_in_between_add_up(tmp_path, python):
    log = tmp_path / "hall.log"
    log.write_text("".join(f"{number}\n" for number in range(20_000)))
    code = "import django, sys; django.setup(); from examples.meter import *; consume('hall', Path(sys.argv[1]))"
    consumer = python("-c", code, str(log))
    while not checkpoint(meter, log.name):
        assert consumer.poll() is None
        time.sleep(0.005)
    consumer.kill()
    billed = meter.ask(Bill())
    assert 0 < checkpoint(meter, log.name) < 20_000
    consume("hall", log)
    assert billed + meter.ask(Bill()) == sum(range(20_000))
