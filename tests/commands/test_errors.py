import os
import pkgutil
import pty
import re

import pytest

from squicrawl import commands, settings
from tests.cli import ROOT, only_on
from tests.loopback import Reply, page, robots
from tests.postgres import free_port


@only_on("sqlite")
@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("crawl links", "no links crawl to resume"),
        ("crawl link", "no spider 'link'"),
        ("crawl links -a seed=ftp://a.test/", "not an http(s) URL"),
        ("crawl links -a seed=a.test -a dept=1", "unknown argument 'dept' for links; try depth"),
        ("crawl links -a seed=a.test -a depth=-1", "depth must be"),
        ("crawl links -a seed=a.test -a allow=(", "not a regular expression"),
        ("crawl links -a seed_file=none.txt", "cannot read seed_file"),
        ("crawl links -a seed=a.test -s DOWNLOAD_DELAY=soon", "DOWNLOAD_DELAY must be"),
        ("crawl links -a seed=a.test -s SQUICRAWL_ALLOW_NETWORKS=lan", "SQUICRAWL_ALLOW_NETWORKS"),
        ("crawl links -a seed=a.test -s SQUICRAWL_MAXSIZE=1GB", "try SQUICRAWL_MAX_SIZE"),
        ("crawl links -a seed=blogs.txt", "use -a seed_file=blogs.txt"),
        ("crawl links -a seed_file=http://a.test/blogs.opml", "give a URL as -a seed="),
        ("crawl feeds -a seed=a.test -a order=near", "unknown argument 'order' for feeds; try crawl, seed"),
        ("crawl links -a seed=a.test --fast", "unknown argument '--fast'"),
        ("crawl links -a seed=a.test -a deny=/a -a deny=/b", "deny is given twice"),
        ("stauts", "try `squicrawl status`"),
        ("crawl links -a seed", "-a NAME=VALUE"),
        ("crawl hunt -a seed=a.test", "hunt needs words"),
        ("export things", "cannot export 'things'"),
        ("export pages -o pages.xls", "use one of .jsonl, .json, .csv"),
        ("search otter --limit many", "invalid int"),
        ("copy other.db", "name one PostgreSQL database"),
        ("block --file ~blocks.txt", "cannot read ~blocks.txt"),
        ("why", "an argument is missing"),
    ],
)
def test_a_bad_argument_gets_one_line(cli, words, cause):
    outcome = cli.run(*words.split(), code=2)
    assert cause in outcome.log
    assert len(outcome.log.splitlines()) == 1
    assert not (cli.folder / "sites.db").exists()


@only_on("sqlite")
@pytest.mark.parametrize(
    ("seed", "cause"),
    [
        ("http://dead.test/", "no such host"),
        ("http://a.test/", "HTTP 404"),
        ("http://shut.test/", "forbidden by robots.txt"),
        (None, "connection refused"),
    ],
)
def test_an_unreachable_seed_gets_one_line(cli, web, seed, cause):
    web.routes = {"shut.test/robots.txt": robots("Disallow: /")}
    log = cli.crawl(seed=seed or f"http://127.0.0.1:{free_port()}/", settings={"RETRY_TIMES": 0}, code=1).log
    assert cause in log
    assert len(log.splitlines()) == 1


@only_on("sqlite")
def test_a_terminal_gets_a_live_line(cli, web):
    web.routes = {"a.test/": page("/slow"), "a.test/slow": Reply("<p>", wait=1.5)}
    ours, theirs = pty.openpty()
    cli.start(seed="http://a.test/", options={"stderr": theirs}).wait()
    shown = os.read(ours, 10_000).decode()
    assert re.search(r"\r\x1b\[K1 site, 1 page, 1 queued, [\d.]+ pages/s, 0 errors", shown)
    assert "INFO" not in shown


def test_every_command_and_setting_is_documented():
    reference = (ROOT / "docs/reference.md").read_text()
    names = [module.name for module in pkgutil.iter_modules(commands.__path__)]
    names += [name for name in vars(settings) if name.startswith("SQUICRAWL_")]
    assert [name for name in names if f"`{name}" not in reference] == []
