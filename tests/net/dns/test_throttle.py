import math

from squicrawl.net.dns.throttle import Throttle


def test_lookups_slow_to_what_was_answered_say_so_and_recover(clock, caplog):
    throttle = Throttle()
    with clock.running():
        for _ in range(100):
            throttle.note_answer()
        throttle.slow_down()
        assert throttle.rate == 40
        assert "lookups slow down" in caplog.text
        throttle.note_answer()
        assert 40 < throttle.rate < 41
        clock.now += 60
        throttle.note_answer()
    assert throttle.rate == math.inf
