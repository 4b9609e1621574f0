import time

from squicrawl.net.responses import retry_after


def test_an_asctime_date_is_in_gmt_wherever_we_are(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "JST-9")
        time.tzset()
        wait = retry_after("Fri Jan  1 00:01:00 2027", "Fri, 01 Jan 2027 00:00:00 GMT", now=0)
    time.tzset()
    assert wait == 60
