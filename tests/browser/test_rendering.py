"""Rendering, in real Chromium."""

import signal
from contextlib import suppress

import psutil
import pytest

from tests.cli import only_on, until
from tests.loopback import Reply, Web, page, redirect, robots

pytestmark = [only_on("sqlite"), pytest.mark.usefixtures("chromium")]

ADD_LINK = "const add = (to) => document.body.insertAdjacentHTML('beforeend', `<a href='${to}'>otter</a>`);"


def shell(script, extra=""):
    return Reply(f"<!doctype html><body>{extra}<script>{{{ADD_LINK}{script}}}</script>", headers={"ETag": "1"})


def script(text):
    return Reply(text, type="text/javascript")


def browser_processes(process):
    return psutil.Process(process.pid).children(recursive=True)


def is_running(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


def test_late_links_and_text_are_caught_with_good_manners(cli, web):
    app = shell(
        "fetch('/data').then(r => r.text()).then(to => setTimeout(() => add(to), 700))", "<script src=/app.js></script>"
    )
    web.routes = {
        "a.test/": app,
        "a.test/app.js": script("document.title = 'Made by script'"),
        "a.test/data": Reply("/second", type="text/plain"),
        "a.test/second": shell("location = '/plain'", "<script src=/app.js></script>"),
        "a.test/plain": page(),
    }
    items = cli.crawl(seed="http://a.test/", delay=0.2).items
    assert [item["title"] for item in items] == ["Made by script", "Made by script", "Page"]
    assert [hit.path for hit in web.hits] == ["/robots.txt", "/", "/app.js", "/data", "/second", "/plain"]
    assert web.shortest_gap(lambda host: True) >= 0.2
    assert cli.search("otter") == ["http://a.test/"]


def test_the_browser_obeys_robots_txt_and_the_guard(cli, web):
    inside = Web()
    cli.env["SQUICRAWL_ALLOW_NETWORKS"] = ""
    tries = """
        for (const to of ['/no/', INSIDE]) {
            fetch(to + 'fetch').catch(() => {}); window.open(to + 'popup'); navigator.sendBeacon(to + 'beacon');
            new WebSocket(new URL(to + 'socket', location).href.replace('http', 'ws')); new EventSource(to + 'events');
            new Worker(URL.createObjectURL(new Blob([`fetch('${new URL(to, location)}worker')`])));
            document.body.insertAdjacentHTML('beforeend',
                `<iframe src=${to}frame></iframe><link rel=preconnect href=${to}>
                <link rel=prefetch href=${to}prefetch><a id=go target=_blank href=${to}blank></a>`);
            document.querySelector('#go').click(); document.querySelector('#go').remove();
        }
        fetch('/to-forbidden').catch(() => {}); fetch('/to-inside').catch(() => {});
        setTimeout(() => add('/done'), 800);
    """
    inner = f"http://127.0.0.2:{inside.port}/"
    media = """<img src=/image><video src=/video autoplay></video>
        <style>@font-face{font-family:f;src:url(/font)}*{font-family:f}</style>x"""
    web.routes = {
        "a.test/robots.txt": robots("Disallow: /no/"),
        "a.test/": shell(tries.replace("INSIDE", repr(inner)), media),
        "a.test/to-forbidden": redirect("/no/redirect"),
        "a.test/to-inside": redirect(inner),
    }
    cli.crawl(seed="http://a.test/")
    assert {hit.path for hit in web.hits} == {"/robots.txt", "/", "/to-forbidden", "/to-inside", "/done"}
    assert inside.connections == 0
    inside.down()


def test_auto_stops_rendering_a_site_where_it_does_not_pay(cli, web):
    def site(hit):
        n = int(hit.path[1:] or 0)
        return shell(f"fetch('/seen?{n}')", f"<title>{n}</title>" + f"<a href=/{n + 1}></a>" * (n < 29))

    web.routes = {"a.test": lambda hit: Reply() if "seen" in hit.path else site(hit)}
    assert len(cli.crawl(seed="http://a.test/").items) == 30
    assert 3 <= sum("seen" in url for url in web.pages()) <= 4


def test_always_and_never(cli, web):
    web.routes = {"a.test/": shell("add('/made')", "<p>" + "word " * 50)}
    assert [len(cli.crawl(seed="http://a.test/", render=mode).items) for mode in ("never", "auto", "always")] == [
        1,
        1,
        2,
    ]


def test_without_a_browser_pages_are_marked_for_a_later_pass(cli, web):
    web.routes = {"a.test/": shell("add('/made')", "<a href=/2></a>"), "a.test/2": shell("")}
    env = cli.env
    cli.env = env | {"PATH": "", "PLAYWRIGHT_BROWSERS_PATH": str(cli.folder)}
    outcome = cli.crawl(seed="http://a.test/")
    assert outcome.log.count("playwright install") == 1
    assert {item["error"] for item in outcome.items} == {"not rendered"}
    cli.env = env
    assert "http://a.test/made" in cli.crawl(seed="http://a.test/").by_url


def test_a_frozen_page_costs_only_its_rendering(cli, web):
    web.routes = {
        "a.test/": page("/frozen", "/plain"),
        "a.test/frozen": shell("for (;;);", "<a href=/static></a>"),
        "a.test/plain": page("/plain2"),
        "a.test/plain2": page(),
        "a.test/static": shell("add('/made')"),
    }
    items = cli.crawl(seed="http://a.test/", settings={"SQUICRAWL_RENDER_TIMEOUT": 6}).items
    assert [(item["url"][14:], item["error"]) for item in items[1:]] == [
        ("plain", None),
        ("plain2", None),
        ("frozen", "not rendered"),
        ("static", None),
        ("made", "HTTP 404"),
    ]


def test_a_page_that_freezes_on_leaving_costs_the_next_one_nothing(cli, web):
    web.routes = {
        "a.test/": shell("add('/next'); onbeforeunload = onpagehide = () => { for (;;); }"),
        "a.test/next": shell("add('/made')"),
    }
    assert "http://a.test/made" in cli.crawl(seed="http://a.test/").by_url


@pytest.mark.parametrize("victim", ["chrom", "node"])
def test_a_killed_browser_or_driver_is_replaced(cli, web, victim):
    web.routes = {
        "a.test/": shell("fetch('/wait')", "<a href=/next></a>"),
        "a.test/wait": Reply(wait=2),
        "a.test/next": shell("add('/made')"),
    }
    process = cli.start(seed="http://a.test/")
    until(lambda: "http://a.test/wait" in web.pages())
    first = browser_processes(process)
    next(child for child in first if victim in child.exe()).kill()
    assert "http://a.test/made" in cli.finish(process).by_url
    until(lambda: not any(map(is_running, first)), 10)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_no_browser_outlives_the_crawl(cli, web, stop):
    web.routes = {"a.test/": shell("fetch('/began').then(() => { for (;;); })"), "a.test/began": Reply()}
    process = cli.start(seed="http://a.test/")
    until(lambda: "http://a.test/began" in web.pages())
    children = browser_processes(process)
    process.send_signal(stop)
    process.wait(15)
    until(lambda: not any(map(is_running, children)), 10)
    if stop != signal.SIGKILL:
        assert cli.finish(process).code == 0
        assert cli.table("urls")[0]["queued"]
