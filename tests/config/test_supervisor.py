import pytest

from config.runtime.supervisor import Child, KeepsDying
from tests.config.installation import wait_for


def test_a_child_that_keeps_dying_is_given_up():
    child = Child("short-lived", "platform")
    child.start()
    with pytest.raises(KeepsDying, match="short-lived process ended 3 times"):
        wait_for(child.restart_if_dead)
    child.bury(deadline=0)
