from drew.errors import Unavailable
from engine.runtime.tasks import pause_after


def test_the_pause_doubles_up_to_a_limit():
    first, second, third, late = (pause_after(failures, OSError()) for failures in (1, 2, 3, 10_000))
    assert 0 < 4 * first == 2 * second == third < late == 30


def test_the_pause_is_never_shorter_than_the_service_asked_for():
    assert pause_after(1, Unavailable("Slow down.", retry_after_s=120)) == 120
