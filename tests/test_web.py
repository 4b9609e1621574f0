"""The search page and the report, in real Chromium."""

import urllib.error
import urllib.request

import pytest
from playwright.sync_api import sync_playwright

from tests.web import page, prose

HOSTILE = "&lt;img src=x onerror=alert(1)&gt;&lt;b&gt;"


@pytest.fixture
def browser(chromium):
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=chromium, args=["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
        )


def test_the_search_page_and_the_report(cli, web, browser):
    web.routes = {
        "a.test/": page(
            *(f"/{n}" for n in range(14)), "/gone", "http://b.test/", title=HOSTILE, text=f"{'otter ' * 30}{HOSTILE}"
        ),
        "b.test/": page("http://a.test/gone", text="otter"),
        **{f"a.test/{n}": page(title=f"Note {n}", text=f"{prose(n)} otter") for n in range(14)},
    }
    cli.crawl("hunt", seed="http://a.test/", keywords="otter")
    address = cli.launch("serve", "--port", 0).stdout.readline().split()[1]
    tab = browser.new_context(
        java_script_enabled=False, viewport={"width": 360, "height": 700}, color_scheme="dark"
    ).new_page()
    tab.goto(address)
    tab.fill("[name=q]", 'otter OR "><b>')
    tab.click("button")
    assert tab.locator(".results li").count() == 10 and tab.locator("mark").first.inner_text() == "otter"
    assert "<img src=x onerror=alert(1)><b>" in tab.inner_text(".results") and tab.locator("img, b").count() == 0
    assert tab.evaluate("document.documentElement.scrollWidth") <= 360
    tab.click("[rel=next]")
    assert tab.locator(".results li").count() == 6
    tab.click("text=Sites")
    assert "b.test" in tab.inner_text("table") and tab.locator("img, b").count() == 0
    tab.click("text=Status")
    assert "finished" in tab.inner_text("main")
    for request, status in (
        (urllib.request.Request(address, headers={"Host": "evil.test"}), 403),
        (urllib.request.Request(address, b""), 405),
    ):
        with pytest.raises(urllib.error.HTTPError, match=str(status)):
            urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request)

    cli.run("report", "-o", "out.html")
    requests = []
    tab.on("request", lambda request: requests.append(request.url))
    tab.goto((cli.folder / "out.html").as_uri())
    assert len(requests) == 1 and tab.locator("img, b, script").count() == 0 and tab.locator("svg").count() == 2
    assert web.plain(tab.locator("#hits tr").nth(1).inner_text()).split()[:3] == ["http://a.test/", "otter", "30"]
    assert web.plain(tab.locator("#broken tr").nth(1).inner_text()).split() == [
        "http://a.test/gone",
        "HTTP",
        "404",
        "http://a.test/",
        "http://b.test/",
    ]
