"""The installed package, in a user's own project and script. The code is that of docs/guides/spider.md."""

import json
import re
import shutil
import subprocess
import sys

import pytest

from squicrawl.api import Database
from tests.cli import ROOT, only_on
from tests.loopback import page

pytestmark = only_on("sqlite")

GUIDE = (ROOT / "docs/guides/spider.md").read_text()
SPIDER, SCRIPT = re.findall(r"(?s)```python\n(.*?)```", GUIDE)
(SETTINGS,) = re.findall(r"(?s)<<'EOF'\n(.*?)EOF", GUIDE)
DISHES = {"soup": "Sweat the leeks in butter.", "bread": "Knead flour and water.", "tart": "Slice the apples thinly."}
SITE = {
    "recipes.test/": page(*(f"/recipe/{dish}" for dish in DISHES), "/about", "http://other.test/", title="Recipes"),
    "recipes.test/about": page(title="About"),
    **{
        f"recipes.test/recipe/{dish}": page(title=dish.title(), text=f"<h1>{dish.title()}</h1>{method}")
        for dish, method in DISHES.items()
    },
}


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """A folder into which pip has installed the wheel."""
    folder = tmp_path_factory.mktemp("wheel")
    source = folder / "source"
    shutil.copytree(ROOT / "squicrawl", source / "squicrawl", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "requirements.txt", "README.md"):
        shutil.copy(ROOT / name, source)
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-build-isolation", "--no-index"]
    subprocess.run([*pip, "--no-compile", "--target", folder / "packages", source], check=True)
    return folder / "packages"


class Shell:
    """Runs Python in a folder, with the wheel in place of the checkout."""

    def __init__(self, cli, installed):
        self.folder = cli.folder
        self._web = cli.web
        self._env = cli.env | {"PYTHONPATH": str(installed), "SQUICRAWL_DB": ""}

    def python(self, *words):
        command = [sys.executable, *map(self._web.real, words)]
        done = subprocess.run(command, cwd=self.folder, env=self._env, capture_output=True, text=True, timeout=60)
        done.stdout = self._web.plain(done.stdout)
        done.stderr = self._web.plain(done.stderr)
        return done

    def scrapy(self, line):
        return self.python("-m", "scrapy", *line.split())


@pytest.fixture
def shell(cli, web, installed):
    web.routes = SITE
    return Shell(cli, installed)


@pytest.fixture
def project(shell):
    shell.scrapy("startproject kitchen")
    shell.folder /= "kitchen"
    (shell.folder / "kitchen/spiders/recipes.py").write_text(SPIDER)
    return shell


def test_the_guides_spider_stops_and_resumes_in_a_new_project(project, web):
    with (project.folder / "kitchen/settings.py").open("a") as settings:
        settings.write(SETTINGS + "DOWNLOAD_DELAY = 0\n")
    crawl = "crawl recipes -a seed=http://recipes.test/ -o items.jsonl"
    assert project.scrapy(f"{crawl} -a max_pages=3").returncode == 0
    assert len(web.pages()) == 3
    assert project.scrapy(crawl).returncode == 0
    assert sorted(web.pages()) == sorted(f"http://{url}" for url in SITE)

    items = list(map(json.loads, (project.folder / "items.jsonl").read_text().splitlines()))
    assert sorted(item["dish"] for item in items if "dish" in item) == ["Bread", "Soup", "Tart"]
    assert json.loads(project.scrapy("status --json").stdout)["pages"] == len(SITE)
    with Database(project.folder / "data/sites.db") as database:
        assert [hit["title"] for hit in database.search("leeks")] == ["Soup"]


def test_the_guides_script_stops_and_resumes(shell, web):
    (shell.folder / "recipes.py").write_text(SPIDER)
    (shell.folder / "cook.py").write_text(web.real(SCRIPT).replace('"LOG_LEVEL"', '"DOWNLOAD_DELAY": 0, "LOG_LEVEL"'))
    first = shell.python("cook.py")
    assert first.stderr == ""
    assert first.stdout.startswith("3 pages\n")
    assert shell.python("cook.py").stdout == "5 pages\nSoup http://recipes.test/recipe/soup\n"


def test_scrapys_own_crawl_command_logs_why_a_run_failed(project):
    unresolved = project.scrapy("crawl recipes -a seed=http://dead.test/")
    assert "ERROR: no seed could be fetched: http://dead.test/: no such host" in unresolved.stderr
    assert unresolved.returncode == 1

    (project.folder / "items.jsonl").write_text("{}\n")
    refused = project.scrapy("crawl recipes -a seed=http://recipes.test/ -o items.jsonl")
    assert re.search(r"ERROR: .*items\.jsonl.*exists", refused.stderr)
    assert refused.returncode == 1
    assert (project.folder / "items.jsonl").read_text() == "{}\n"
