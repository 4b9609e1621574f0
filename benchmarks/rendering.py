"""Pages that a script fills in, beside stock scrapy-playwright. It needs Chromium."""

import json
import shutil

from benchmarks.costs import proportional_size
from benchmarks.harness import open_bench, report
from tests.loopback import Reply, page

SITES = 30
PAGES_EACH = 10
PAGES = SITES * PAGES_EACH
# It gives the page its own URL as a title, by which a rendered page is known.
_SCRIPT = """document.body.innerHTML = `<title>${location}</title>
    <p>${'Words made by a script. '.repeat(50)}</p><a href=/0>Home</a>`"""
_LAUNCH_OPTIONS = {
    "executable_path": shutil.which("chromium"),
    "args": ["--host-resolver-rules=MAP *.test 127.0.0.1, MAP * ~NOTFOUND"],
}
_HANDLERS = {"http": "scrapy_playwright.handler.ScrapyPlaywrightDownloadHandler"}


def rendering():
    with open_bench(_routes) as bench:
        bench.size_of = proportional_size  # Chromium's many processes share most of their memory
        stock = bench.stock_crawl(
            PLAYWRIGHT_LAUNCH_OPTIONS=json.dumps(_LAUNCH_OPTIONS),
            DOWNLOAD_HANDLERS=json.dumps(_HANDLERS),
            CONCURRENT_REQUESTS=8,
        )
        assert (bench.folder / "stock.jsonl").read_text().count('"title": "http') >= PAGES
        ours = bench.new_crawl()
        assert sum(str(record["title"]).startswith("http") for record in bench.table("pages")) == PAGES
    for name, cost in {"stock scrapy-playwright": stock, "squicrawl": ours}.items():
        speed = f"{PAGES / cost.seconds:.1f} pages a second, {stock.seconds / cost.seconds:.1f}x"
        report(name, speed, f"{cost.peak_mb:.0f} MB with the browser")


def _routes(hit):
    if hit.host == "start.test":
        return page(*(f"http://s{site}.test/{number}" for site in range(SITES) for number in range(PAGES_EACH)))
    if hit.path == "/app.js":
        return Reply(_SCRIPT, type="text/javascript")
    if hit.path == "/robots.txt":
        return None
    return Reply("<!doctype html><body><script src=/app.js></script>")
