"""The commands and files of docs/guides/community.md, over three simulated weeks of a ring's life."""

import csv
import re
import shlex
from pathlib import Path

import feedparser
import pytest

from squicrawl.model.plan import DAY
from tests.cli import ROOT
from tests.commands.conftest import Commands
from tests.ring import Ring
from tests.web.visitor import visitor

GUIDE = (ROOT / "docs/guides/community.md").read_text()
MEMBERS = Path("members.csv")


def block_in(language):
    return re.search(rf"```{language}\n(.*?)```", GUIDE, re.DOTALL)[1]


def command_line(start):
    """The words of the guide's command that begins so."""
    return shlex.split(re.search(rf"(?m)^\$ ({start}.*)", GUIDE)[1])


class Keeper:
    """Does what the guide says. The crawls are simulated, and the pages are served within the process."""

    def __init__(self, commands, clock):
        self.commands, self.clock, self.ring = commands, clock, Ring()

    def run(self, start):
        return self.commands(*command_line(start)[1:]).out

    def crawl(self, words):
        arguments = dict(word.split("=") for word in words if "=" in word)
        self.commands.crawl(self.ring, seed=None, text=None, **arguments)

    def serve(self):
        words = command_line("scrapy serve")[2:]
        options = {
            name.lstrip("-").replace("-", "_"): value for name, value in zip(words[::2], words[1::2], strict=True)
        }
        self.get = visitor(self.commands.db, **options)

    def let_a_week_pass(self):
        daily, weekly = map(shlex.split, block_in("crontab").splitlines())
        for _ in range(7):
            self.clock.now += DAY
            self.ring.day += 1
            self.crawl(daily)
        self.crawl(weekly)

    def found(self, query):
        """The roots that the command finds. The served search must agree."""
        words = [query if word == "otter" else word for word in command_line("scrapy search")[1:]]
        urls = sorted(hit["url"] for hit in self.commands.json(*words, "--limit", 10, "--json"))
        assert sorted(self.get(f"/?q={query}").hrefs(".results h2 a")) == urls
        return {url.split("/")[2] for url in urls}

    def candidates(self):
        self.run("scrapy export")
        return {row["root"] for row in csv.DictReader(Path("candidates.csv").read_text("utf-8-sig").splitlines())}

    def members(self):
        return self.get("/sites?sort=name").texts(".root")

    def newest(self):
        return feedparser.parse(self.get("/new.atom").body).entries[0].title


@pytest.fixture
def keeper(db, simulate, capsys, clock, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    MEMBERS.write_text(block_in("csv"))
    Path("theme").mkdir()
    Path("theme/style.css").write_text(block_in("css"))
    Path("theme/sites.html").write_text(block_in("jinja"))
    return Keeper(Commands(db, simulate, capsys), clock)


def test_members_join_leave_move_and_post(keeper):
    keeper.crawl(command_line("scrapy crawl"))
    keeper.serve()
    assert keeper.found("otter") == {"heronwatch.test", "mossbook.test", "tidelines.test"}
    assert keeper.get("/").text("title") == "Field Notes Ring"
    assert "Georgia" in keeper.get("/").text("style")
    assert "Kept by Ann" in keeper.get("/sites").text()

    # In the first week one candidate is accepted and one refused, and a member posts.
    keeper.crawl(command_line("scrapy crawl links -a crawl=scout"))
    assert keeper.candidates() == {"fernery.test", "lenshop.test", "owlhours.test"}
    assert "heronwatch.test" in keeper.run("scrapy why")
    MEMBERS.write_text(f"{MEMBERS.read_text()}{command_line('echo')[1]}\n")
    keeper.run("scrapy block")
    keeper.let_a_week_pass()
    assert keeper.members() == ["heronwatch.test", "mossbook.test", "owlhours.test", "tidelines.test"]
    assert keeper.found("weir") == {"owlhours.test"}
    assert keeper.newest() == "Kingfisher on the ice"
    assert keeper.candidates() == {"fernery.test"}

    # In the second a member leaves, another moves, and a candidate posts.
    MEMBERS.write_text(re.sub(".*tidelines.*\n", "", MEMBERS.read_text()))
    keeper.ring.blogs["liverwort.test"] = keeper.ring.blogs["mossbook.test"]
    keeper.ring.moves["mossbook.test"] = "liverwort.test"
    keeper.let_a_week_pass()
    assert keeper.found("otter") == {"heronwatch.test", "owlhours.test"}
    assert keeper.newest() == "Kingfisher on the ice"
    assert "mossbook.test has moved to liverwort.test" in keeper.run("scrapy status")
    homes = {keeper.get("/random").headers["Location"] for _ in range(30)}
    assert homes == {"http://heronwatch.test/", "http://owlhours.test/"}

    # In the third the new address is listed, and its keeper posts there.
    MEMBERS.write_text(MEMBERS.read_text().replace("mossbook", "liverwort"))
    keeper.let_a_week_pass()
    assert keeper.members() == ["heronwatch.test", "liverwort.test", "owlhours.test"]
    assert keeper.found("otter") == {"heronwatch.test", "liverwort.test", "owlhours.test"}
    assert keeper.newest() == "Liverworts in the snow"
    assert "has moved" not in keeper.run("scrapy status")
