"""Deploying to a real Scrapyd, and installing from a wheel."""

import json
import re
import shlex
import shutil
import subprocess
import sys
import threading
import urllib.request
from itertools import repeat, takewhile
from pathlib import Path
from urllib.parse import urlencode

import psutil
import pytest

from squicrawl.store import open_database
from tests.blogs import atom
from tests.cli import ROOT, only_on, until
from tests.commands.test_crawl import SMALL_WEB, tree
from tests.loopback import Reply
from tests.postgres import free_port

BIN = Path(sys.executable).parent


@pytest.fixture
def checkout(tmp_path):
    folder = tmp_path / "checkout"
    shutil.copytree(
        ROOT, folder, ignore=shutil.ignore_patterns(".venv", ".git", "data", "build", ".*_cache", "__pycache__")
    )
    for words in (
        ["init", "-q"],
        ["add", "."],
        ["-c", "user.name=t", "-c", "user.email=t@t.test", "commit", "-qm", "t"],
    ):
        subprocess.run(["git", *words], cwd=folder, check=True)
    return folder


class Scrapyd:
    """It runs with the shipped configuration, in a folder from which only the egg can be imported."""

    def __init__(self, cli, checkout, name):
        self.cli, self.port, self.folder = cli, free_port(), cli.folder / name / "deploy"
        self.folder.mkdir(parents=True)
        configuration = (ROOT / "deploy/scrapyd.conf").read_text().replace("6800", str(self.port))
        (self.folder / "scrapyd.conf").write_text(configuration.replace("poll_interval = 1", "poll_interval = 0.1"))
        env = {name: value for name, value in cli.env.items() if name != "PYTHONPATH"}
        self.daemon = subprocess.Popen(
            [BIN / "scrapyd", "--pidfile="], cwd=self.folder, env=env, stdout=subprocess.DEVNULL
        )
        cli.processes.append(self.daemon)
        until(psutil.Process(self.daemon.pid).net_connections)
        target = (ROOT / "scrapy.cfg").read_text().replace("6800", str(self.port))
        (checkout / "scrapy.cfg").write_text(target)
        deployed = subprocess.run([BIN / "scrapyd-deploy"], cwd=checkout, env=env, capture_output=True, text=True)
        assert '"spiders": 3' in deployed.stdout, deployed
        shutil.copy(ROOT / "scrapy.cfg", checkout)

    def call(self, name, **fields):
        data = urlencode({"project": "squicrawl"} | fields).encode() if fields else None
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        return json.load(opener.open(f"http://127.0.0.1:{self.port}/{name}.json", data))

    def schedule(self, spider, seed, delay=0, **fields):
        return self.call(
            "schedule", spider=spider, seed=self.cli.web.real(seed), setting=f"DOWNLOAD_DELAY={delay}", **fields
        )["jobid"]

    def finished(self):
        return {job["id"] for job in self.call("listjobs")["finished"]}

    def output(self, job, kind):
        until(lambda: job in self.finished())
        files = (self.folder.parent / "data/scrapyd" / kind).glob(f"*/*/{job}.*")
        return self.cli.web.plain("".join(file.read_text() for file in files))

    def items(self, job):
        return [json.loads(line) for line in self.output(job, "items").splitlines()]


@only_on("sqlite")
def test_deploy_schedule_cancel_overlap_and_resume(cli, web, checkout):
    scrapyd = Scrapyd(cli, checkout, "node")
    assert subprocess.check_output(["git", "status", "--short"], cwd=checkout) == b""
    assert {connection.laddr.ip for connection in psutil.Process(scrapyd.daemon.pid).net_connections()} == {"127.0.0.1"}
    web.routes = SMALL_WEB | {"f.test/": atom([1])}
    assert len(scrapyd.items(scrapyd.schedule("links", "http://a.test/"))) == 5
    assert scrapyd.items(scrapyd.schedule("feeds", "http://f.test/"))[-1]["title"] == "Post 1"
    assert scrapyd.items(scrapyd.schedule("hunt", "http://b.test/", keywords="walruses"))[0]["keywords"] == {
        "walruses": 1
    }

    is_slow = True
    web.routes = lambda hit: Reply(wait=60) if is_slow and hit.path == "/3" else tree(3, 8)(hit)
    cancelled = scrapyd.schedule("links", "http://s0.test/")
    until(lambda: sum(url.endswith("/3") for url in web.pages()) == 3)
    scrapyd.call("cancel", job=cancelled)
    before = scrapyd.items(cancelled)

    is_slow = False
    web.routes = lambda hit: (
        tree(3, 8)(hit) if scrapyd.finished() & jobs else Reply(status=503, headers={"Retry-After": "1"}, wait=1)
    )
    jobs = set()
    jobs |= {scrapyd.schedule("links", "http://s0.test/") for _ in range(2)}
    refused, resumed = sorted(jobs, key=lambda job: len(scrapyd.items(job)))
    assert f"job {resumed}) is still running" in scrapyd.output(refused, "logs")
    assert len({item["url"] for item in before + scrapyd.items(resumed)}) == len(before + scrapyd.items(resumed)) == 24
    runs = json.loads(cli.run("status", "--json").out)["runs"]
    outcomes = [(refused, "refused"), (resumed, "finished"), (cancelled, "stopped")]
    assert [(run["job"], run["outcome"]) for run in runs[:3]] == outcomes


def shipped_commands(scrapyd):
    """For cron and for systemd, the command that schedules and those that check, pointed at this Scrapyd."""
    home = scrapyd.cli.folder
    (home / "squicrawl/.venv").mkdir(parents=True)
    (home / "squicrawl/.venv/bin").symlink_to(BIN)
    shutil.copy(ROOT / "scrapy.cfg", home / "squicrawl")
    names = ("crontab", "squicrawl.service", "squicrawl-status.service")
    text = "".join((ROOT / "deploy" / name).read_text() for name in names)
    text = text.replace("6800", str(scrapyd.port)).replace("%h", str(home))
    text = text.replace("https://example.org/planet.opml", scrapyd.cli.web.real("http://f.test/?a=1&b=2"))
    commands = [["sh", "-c", line] for line in re.findall(r"(?m)^\d\S* \d+ \* \* \* (.*)", text)]
    commands += map(shlex.split, re.findall(r"(?m)^ExecStart\w*=(?!sleep)(.*)", text))
    return ([words for words in commands if word in words[-1]] for word in ("schedule.json", "status"))


@only_on("sqlite")
def test_the_shipped_schedules_report_trouble(cli, web, checkout):
    scrapyd = Scrapyd(cli, checkout, "node")
    schedules, checks = shipped_commands(scrapyd)
    web.routes = {"f.test": atom([1])}

    def run(words, old="", new=""):
        words = [*words[:-1], words[-1].replace(old, new)]
        env = cli.env | {"HOME": str(cli.folder)}
        done = subprocess.run(words, cwd=cli.folder / "squicrawl", env=env, capture_output=True, text=True)
        return done.returncode, done.stdout + done.stderr

    assert len(schedules) == 2
    assert len(checks) == 5
    assert run(schedules[0], "-d spider", "-d setting=DOWNLOAD_DELAY=0 -d spider") == (0, "")
    until(scrapyd.finished)
    assert "http://f.test/?a=1&b=2" in web.pages()
    assert run(checks[0]) == (0, "")
    for schedule in schedules:
        code, said = run(schedule, "spider=feeds", "spider=fedes")
        assert code == 1
        assert "fedes" in said

    assert run(schedules[1], "-d spider", "-d depth=deep -d spider") == (0, "")
    until(lambda: len(scrapyd.finished()) == 2)
    for check in (check for check in checks if "Failing" not in check[-1]):
        code, said = run(check)
        assert code == 1
        assert "deep" in said

    scrapyd.daemon.kill()
    scrapyd.daemon.wait()
    for schedule in schedules:
        code, said = run(schedule)
        assert code == 1
        assert "connect" in said


@only_on("postgres")
def test_two_nodes_share_one_crawl(cli, web, checkout):
    # A node may take longer to start than the whole crawl does, so the first robots.txt lasts until both have joined.
    have_joined = threading.Event()
    blank_lines = takewhile(lambda _: not have_joined.is_set(), repeat(b"\n"))
    slow_robots = Reply(chunks=blank_lines, pause=0.05)
    routes = tree(10, 20)
    web.routes = lambda hit: routes(hit) or (slow_robots if hit.host == "s0.test" else None)
    nodes = [Scrapyd(cli, checkout, name) for name in ("one", "two")]
    jobs = [node.schedule("links", "http://s0.test/", delay=0.3) for node in nodes]
    until(lambda: web.hits)
    with open_database(cli.db) as database:
        until(lambda: database.value("select count(*) from runs") == 2)
    have_joined.set()
    shares = [len(node.items(job)) for node, job in zip(nodes, jobs, strict=True)]
    assert sum(shares) == len(web.pages()) == 200
    assert min(shares) > 30


@only_on("sqlite")
def test_a_wheel_holds_all_that_is_needed(cli, web, checkout):
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-build-isolation", "--no-index"]
    subprocess.run([*pip, "--target", cli.folder / "installed", checkout], check=True)
    web.routes, empty = SMALL_WEB, cli.folder / "empty"
    empty.mkdir()
    env = cli.env | {"PYTHONPATH": str(cli.folder / "installed"), "SQUICRAWL_DB": ""}
    for words in (["crawl", "links", "-a", web.real("seed=http://b.test/"), "-a", "depth=0"], ["report"]):
        subprocess.run([cli.folder / "installed/bin/squicrawl", *words], cwd=empty, env=env, check=True)
    assert (empty / "data/sites.db").exists()
    assert "b.test" in (empty / "report.html").read_text()
