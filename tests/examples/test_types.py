import re

PROGRAM = """
from datetime import timedelta

from actors import merge
from actors.workflows import Call, Cancel, Wait, Workflow, step
from examples.counter import Add, Counter
from examples.enrolment import Enrolment, Sign
from examples.meter import Meter, Reading


class Flow(Workflow[Sign]):
    @step
    def count(self) -> Call[int]:
        return Call(Counter.ref("a"), Add(1))

    @count.done
    def counted(self, total: int) -> None: ...

    @count.done  # wrong
    def counted_as_text(self, total: str) -> None: ...

    @step
    def expects_text(self) -> Call[str]:
        return Call(Counter.ref("a"), Add(1))  # wrong

    @step
    def calls_another_type(self) -> Call[int]:
        return Call(Meter.ref("a"), Add(1))  # wrong

    @step
    def signature(self) -> Wait[Sign]:
        return Wait(timedelta(days=1))

    @signature.done  # wrong
    def signed(self, msg: Add) -> None: ...


Enrolment.ref("a").tell(Cancel("why"))
Enrolment.ref("a").tell(Add(1))  # wrong
merge(Meter.ref("a"), [Reading(1)], name="in")
merge(Meter.ref("a"), lambda start: [Reading(start)], name="in")
merge(Meter.ref("a"), [Add(1)], name="in")  # wrong
"""


def test_mypy_rejects_steps_and_merges_whose_types_do_not_fit(python, tmp_path):
    options = "--config-file=", "--strict", "--follow-imports=silent", f"--cache-dir={tmp_path}"
    report = python("-m", "mypy", *options, "-c", PROGRAM).communicate()[0]
    rejected = {int(line) for line in re.findall(r"^<string>:(\d+): error", report, re.M)}
    marked = {number for number, line in enumerate(PROGRAM.splitlines(), 1) if line.endswith("# wrong")}
    assert rejected == marked, report
