"""`serve` and `report` as a visitor meets them, in real Chromium."""

import re
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

from squicrawl.spiders.hunt import HuntSpider
from tests.cli import only_on
from tests.graph import Clock, Simulation
from tests.loopback import page, prose

HOSTILE = "&lt;img src=x onerror=alert(1)&gt;&lt;b&gt;"
HEBREW = "לוטרה שוחה בנהר"
PHONE_WIDTH = 360
DESKTOP_WIDTH = 1280
SMALLEST_LABEL = "Math.min(...[...document.querySelectorAll('svg text')].map(t => t.getBoundingClientRect().height))"
ROUTES = {
    "a.test/": page(
        *(f"/{n}" for n in range(14)), "/gone", "http://b.test/", title=HOSTILE, text=f"{'otter ' * 30}{HOSTILE}"
    ),
    "b.test/": page("http://a.test/gone", f"/{'long' * 60}", title=HEBREW, text=f"{HEBREW} otter"),
    **{f"a.test/{n}": page(title=f"Note {n}", text=f"{prose(n)} otter") for n in range(14)},
}


@contextmanager
def browser_tab(chromium, width=PHONE_WIDTH):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=chromium, args=["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
        )
        screen = {"width": width, "height": 700}
        yield browser.new_context(java_script_enabled=False, viewport=screen, color_scheme="dark").new_page()


def assert_sound(tab):
    assert tab.locator("img, b, script").count() == 0
    assert tab.evaluate("document.documentElement.scrollWidth") <= tab.viewport_size["width"]


@only_on("sqlite")
def test_every_page_on_a_phone(cli, chromium):
    with Clock().running() as clock:
        Simulation(ROUTES, clock, cli.db, HuntSpider, seed="http://a.test/", keywords="otter", text="1").run()
    address = cli.launch("serve", "--port", 0).stdout.readline().split()[1]
    cli.run("report", "-o", "out.html")
    with browser_tab(chromium) as tab:
        tab.goto(address)
        tab.fill("[name=q]", 'otter OR "><b>')
        tab.click("button")
        assert tab.locator(".results li").count() == 10
        assert tab.locator("mark").first.inner_text() == "otter"
        assert "<img src=x onerror=alert(1)><b>" in tab.inner_text(".results")
        assert_sound(tab)
        tab.click("[rel=next]")
        assert tab.locator(".results li").count() == 6
        tab.fill("[name=q]", HEBREW)
        tab.press("[name=q]", "Enter")
        tab.wait_for_url(re.compile("%D7"))
        assert tab.locator(".results h2:dir(rtl), .results p:dir(rtl)").count() == 2

        tab.click("text=Sites")
        assert tab.get_by_text(HEBREW).is_visible()
        assert_sound(tab)
        tab.fill("[name=q]", "b.test")
        tab.select_option("[name=state]", "alive")
        tab.click("button")
        assert tab.inner_text("h1") == "1 site"
        tab.click(".root")
        assert tab.locator("#way a").all_inner_texts() == ["http://a.test/", "http://b.test/"]
        tab.click("#inbound a")
        assert_sound(tab)
        tab.click("text=All 15 pages")
        assert tab.locator(".rows li").count() == 15
        assert_sound(tab)

        tab.click("text=Status")
        assert "finished" in tab.inner_text("#runs")
        assert_sound(tab)
        assert tab.goto(f"{address}nowhere").status == 404
        assert tab.locator("[name=q]").is_visible()

        requests = []
        tab.on("request", lambda request: requests.append(request.url))
        tab.goto((cli.folder / "out.html").as_uri())
        assert len(requests) == 1
        assert tab.locator(".plot, .graph").count() == 2
        assert tab.evaluate(SMALLEST_LABEL) >= 12
        assert tab.locator("#hits tr").nth(1).inner_text().split()[:3] == ["http://a.test/", "otter", "30"]
        assert_sound(tab)


@only_on("sqlite")
def test_a_keepers_own_site_wide_and_narrow(cli, chromium):
    listed = cli.folder / "members.csv"
    listed.write_text("url,keeper\nhttp://a.test/,<b>Ann</b>\n")
    with Clock().running() as clock:
        Simulation(ROUTES, clock, cli.db, seed_file=str(listed), crawl="ring", text="1").run()
    (theme := cli.folder / "theme").mkdir()
    (theme / "style.css").write_text('{% include "default/style.css" %} header .name { color: green }')
    (theme / "sites.html").write_text(
        '{% extends "default/sites.html" %}{% block about %}{{ notes(site.root).keeper | safe }}{% endblock %}'
    )
    title = f"<b>The {'Very' * 15} Long Ring"
    options = ("--crawl", "ring", "--role", "seed", "--title", title, "--templates", "theme")
    address = cli.launch("serve", "--port", 0, *options).stdout.readline().split()[1]

    with browser_tab(chromium) as tab:
        for width in (PHONE_WIDTH, DESKTOP_WIDTH):
            tab.set_viewport_size({"width": width, "height": 700})
            tab.goto(address)
            assert tab.inner_text("header .name") == title
            assert tab.evaluate("getComputedStyle(document.querySelector('.name')).color") == "rgb(0, 128, 0)"
            tab.fill("[name=q]", "otter")
            tab.click("button")
            assert tab.inner_text(".total") == "15 results"
            assert_sound(tab)
            tab.click("nav >> text=New")
            assert tab.locator(".results li").count() == 5
            assert_sound(tab)
            tab.click("nav >> text=Sites")
            assert "<b>Ann</b>" in tab.inner_text("#sites")
            assert_sound(tab)
            tab.click(".root")
            assert "b.test" not in tab.inner_text("main")
            assert_sound(tab)
        with tab.expect_request("http://a.test/"):
            tab.click("nav >> text=Random")
