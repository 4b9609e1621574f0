"""A page that kills or freezes the process does not do so for ever, and an innocent one is not lost."""

import pytest

from squicrawl.engine.crashes import STALL
from tests.cli import only_on, until
from tests.loopback import page

pytestmark = only_on("sqlite")

PROJECT = """
import os, resource, signal
from pathlib import Path
from scrapy.spiders import Rule
from squicrawl.extract import reader
from squicrawl.linkextractor import LinkExtractor
from squicrawl.spiders.links import LinksSpider


class Fragile(LinksSpider):
    name = "fragile"
    rules = (Rule(LinkExtractor(), callback="read", follow=True),)

    def read(self, response):
        title = response.css("title::text").get()
        if title == "Freeze":
            while True:
                pass
        if title == "Fault":
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            os.kill(os.getpid(), signal.SIGSEGV)
        if title == "Kill" or (title == "Kill once" and not Path("killed").exists()):
            Path("killed").touch()
            os.kill(os.getpid(), signal.SIGKILL)


def submit(worker, reading, submit=reader.Worker.submit):
    if b"Kill while waiting" in reading.job.source.markup and len(deaths := list(Path().glob("death-*"))) < 2:
        Path(f"death-{len(deaths)}").touch()
        os.kill(os.getpid(), signal.SIGKILL)
    submit(worker, reading)


reader.Worker.submit = submit
reader.MAX_READ_IN_PLACE = 0
"""


@pytest.fixture
def crawl(cli, web):
    (cli.folder / "mine.py").write_text(PROJECT)
    (cli.folder / "my_settings.py").write_text("from squicrawl.settings import *\nSPIDER_MODULES = ['mine']\n")
    cli.env["SCRAPY_SETTINGS_MODULE"] = "my_settings"

    def crawl(title, text=0):
        web.routes = {"a.test/": page("/bad", "/good"), "a.test/bad": page(title=title), "a.test/good": page()}
        return cli.start("fragile", seed="http://a.test/", text=text, delay=0.6)

    return crawl


def test_a_page_that_froze_a_run_is_set_aside_by_the_next(cli, crawl):
    frozen = crawl("Freeze")
    until(lambda: any(file.stat().st_size > 8 for file in cli.folder.glob("*/reading-*")), 10 * STALL)
    frozen.kill()
    frozen.wait()
    outcome = cli.finish(crawl("Freeze"))
    assert outcome.code == 0
    assert "Setting aside http://a.test/bad" in outcome.log
    assert cli.reasons() == {
        "http://a.test/": None,
        "http://a.test/good": None,
        "http://a.test/bad": "set aside: it stopped the crawler",
    }
    assert cli.finish(crawl("Freeze")).code == 0  # nor does a new pass fetch it


@pytest.mark.parametrize(
    ("title", "codes", "reason"),
    [("Fault", [-11, 0], "set aside"), ("Kill", [-9, -9, 0], "set aside"), ("Kill once", [-9, 0], "")],
)
def test_a_fault_is_enough_but_a_kill_may_be_chance_so_it_takes_two(cli, crawl, title, codes, reason):
    assert [cli.finish(crawl(title)).code for _ in codes] == codes
    assert (cli.reasons()["http://a.test/bad"] or "").partition(":")[0] == reason


def test_a_page_that_only_waits_for_its_text_is_not_blamed(cli, crawl):
    assert [cli.finish(crawl("Kill while waiting", text=1)).code for _ in range(3)] == [-9, -9, 0]
    assert not any(cli.reasons().values())
