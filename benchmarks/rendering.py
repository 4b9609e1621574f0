"""Rendered pages a second, beside stock scrapy-playwright."""

import json
import shutil
import threading
from contextlib import suppress

import psutil

from benchmarks.harness import bench, say
from tests.loopback import Reply, page

SITES, PAGES_EACH = 30, 10
_APP = """document.body.innerHTML = `<title>${location}</title>
    <p>${'Words made by a script. '.repeat(50)}</p><a href=/0>Home</a>`"""


def _routes(hit):
    if hit.host == "start.test":
        return page(*(f"http://s{n}.test/{k}" for n in range(SITES) for k in range(PAGES_EACH)))
    if hit.path == "/app.js":
        return Reply(_APP, type="text/javascript")
    return None if hit.path == "/robots.txt" else Reply("<!doctype html><body><script src=/app.js></script>")


def _watch_memory(samples, done):
    while not done.wait(4):
        with suppress(psutil.Error):
            samples.append(
                sum(child.memory_full_info().pss for child in psutil.Process().children(recursive=True)) >> 20
            )


def rendering():
    launch = {
        "executable_path": shutil.which("chromium"),
        "args": ["--host-resolver-rules=MAP *.test 127.0.0.1, MAP * ~NOTFOUND"],
    }
    handlers = {"http": "scrapy_playwright.handler.ScrapyPlaywrightDownloadHandler"}
    with bench(_routes) as run:
        stock = run.stock(
            PLAYWRIGHT_LAUNCH_OPTIONS=json.dumps(launch), DOWNLOAD_HANDLERS=json.dumps(handlers), CONCURRENT_REQUESTS=8
        )
        assert (run.folder / "stock.jsonl").read_text().count('"title": "http') >= SITES * PAGES_EACH
        samples, done = [], threading.Event()
        threading.Thread(target=_watch_memory, args=(samples, done)).start()
        ours = run.ours()
        done.set()
        assert sum(str(record["title"]).startswith("http") for record in run.table("pages")) == SITES * PAGES_EACH
    say("stock scrapy-playwright", f"{SITES * PAGES_EACH / stock.wall:.1f} pages/s")
    say("squicrawl", f"{SITES * PAGES_EACH / ours.wall:.1f} pages/s, {stock.wall / ours.wall:.1f}x")
    say("MB with the browser, every 4 s", " ".join(map(str, samples)))
