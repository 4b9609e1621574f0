import asyncio

import pytest

from squicrawl.net import outage
from tests.loopback import NXDOMAIN, SERVFAIL, SILENCE, address_of, page

KNOWN = [f"http://known{n}.test/" for n in range(4)]
NEW = [f"http://new{n}.test/" for n in range(9)]


@pytest.fixture(autouse=True)
def pages(web):
    web.routes = lambda hit: page()


@pytest.mark.parametrize(
    "says",
    [
        lambda name: NXDOMAIN,
        lambda name: SERVFAIL,
        lambda name: SILENCE,
        lambda name: "127.0.0.77",
        lambda name: "::1",
        lambda name: name.startswith("known") and address_of(name),
        address_of,
    ],
    ids=["denies", "fails", "silent", "hijacks", "hijacks-inward", "denies-but-for-its-cache", "honest"],
)
def test_an_outage_marks_no_site_whatever_the_resolver_says(web, connect, caplog, says):
    wire = connect(DNS_TIMEOUT=0.3, SQUICRAWL_ALLOW_NETWORKS="127.0.0.0/8")
    wire.statuses(KNOWN)
    web.down(with_dns=False)
    web.resolve = says

    async def during():
        return await asyncio.gather(*map(wire.attempt, NEW + KNOWN))

    assert set(wire.run(during())) == {"postponed"}
    assert wire.network.needs_backout()
    web.resolve = address_of
    web.up()
    assert wire.statuses([*NEW, "http://dead.test/"]) == [200] * len(NEW) + ["no such host"]
    assert caplog.text.count("seems to be down") == 1
    assert not wire.network.needs_backout()
    assert str(wire.get(NEW[0]).ip_address) == address_of("new0.test")


def test_a_portal_that_answers_for_every_name_is_an_outage(web, wire):
    wire.statuses(KNOWN)
    web.resolve = lambda name: "127.0.0.77"
    assert [wire.status(url) for url in NEW[:3]][1:] == ["postponed"] * 2


def test_one_site_that_goes_down_is_no_outage(web, wire):
    web.resolve = lambda name: "127.0.0.2" if name.startswith("www") else "127.0.0.3"
    assert wire.statuses(["http://a.test/", "http://www.a.test/"]) == [200, 200]
    web.down(with_dns=False)
    assert wire.get("http://a.test/") == "connection refused"
    assert not wire.network.needs_backout()


def test_the_wait_for_the_network_ends(web, wire, monkeypatch):
    monkeypatch.setattr(outage, "GIVE_UP_AFTER", 0.1)
    wire.statuses(KNOWN)
    web.down()
    assert wire.statuses(KNOWN[:1]) == ["postponed"]
    assert "the next run resumes" in str(wire.problems[0])


@pytest.mark.parametrize("says", [NXDOMAIN, SILENCE])
def test_a_run_that_starts_offline_stops_and_marks_no_site(web, connect, monkeypatch, says):
    monkeypatch.setattr(outage, "PROBE_TIMEOUT", 0.05)
    web.resolve = lambda name: says
    wire = connect(DNS_TIMEOUT=0.3)
    wire.network.trust("seed.test")
    assert wire.get(NEW[0]) == "postponed"
    assert "is this machine online?" in str(wire.problems[0])


def test_a_mistyped_seed_is_no_outage(wire):
    wire.network.trust("dead.test")
    assert wire.get("http://dead.test/") == "no such host"
    assert not wire.problems
