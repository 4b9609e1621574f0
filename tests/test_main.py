"""The first things that a user types."""

import runpy
import subprocess
import sys

import pytest

from squicrawl import __version__
from squicrawl.__main__ import main
from squicrawl.seeds.arguments import ARGUMENTS
from tests.cli import ROOT, only_on
from tests.loopback import page


@pytest.fixture
def output_of(monkeypatch, capsys):
    def output_of(*words):
        monkeypatch.setenv("SCRAPY_SETTINGS_MODULE", "squicrawl.settings")
        monkeypatch.setattr(sys, "argv", ["/bin/squicrawl", *words])
        with pytest.raises(SystemExit, match="0"):
            sys.exit(main() or 0)
        return capsys.readouterr().out

    return output_of


def test_the_version_is_ours(output_of):
    assert output_of("--version") == f"squicrawl {__version__}\n"


@pytest.mark.parametrize("words", [(), ("--help",), ("help",)])
def test_help_lists_our_commands_and_no_others(output_of, words):
    listed = {line.split()[0] for line in output_of(*words).splitlines() if line.startswith("  ")}
    assert listed == {"squicrawl"} | {file.stem for file in (ROOT / "squicrawl/commands").glob("[a-z]*.py")}


@pytest.mark.parametrize("command", ["crawl", "export", "shell"])
def test_a_commands_usage_has_our_name(output_of, command):
    assert f"  squicrawl {command} " in output_of(command, "--help")


def test_the_help_of_crawl_has_every_spider_argument(output_of):
    shown = output_of("help", "crawl")
    assert [name for name in ARGUMENTS if f"  {name}=" not in shown] == []


def test_the_help_of_a_store_command_leaves_out_a_crawls_options(output_of):
    assert "--pidfile" not in output_of("status", "--help")


@pytest.mark.parametrize(
    ("files", "database"),
    [([], "data/sites.db"), (["scrapy.cfg"], "../data/sites.db"), (["scrapy.cfg", "a/data/sites.db"], "data/sites.db")],
)
def test_a_subfolder_of_a_project_finds_its_database(tmp_path, monkeypatch, files, database):
    (tmp_path / "a/data").mkdir(parents=True)
    for name in files:
        (tmp_path / name).touch()
    monkeypatch.chdir(tmp_path / "a")
    monkeypatch.delenv("SQUICRAWL_DB", raising=False)
    assert runpy.run_path(str(ROOT / "squicrawl/settings.py"))["SQUICRAWL_DB"] == database


@only_on("sqlite")
def test_following_the_summary_of_a_run_with_two_seeds_loses_nothing(cli, web):
    web.routes = {"a.test": page("/more"), "b.test": page()}
    cli.env["PYTHONWARNINGS"] = "always"
    words = ["crawl", "links", "-a", "seed=http://a.test/", "-a", "seed=http://b.test/", "-s", "DOWNLOAD_DELAY=0"]
    first = cli.run(*words, "-a", "max_pages=1", "-O", "pages.jsonl").log
    assert f"saved in {cli.db}. To resume, run the command with -o in place of -O" in first
    second = cli.run(*words, "-o", "pages.jsonl").log
    assert "squicrawl search WORDS" in second
    assert "FEED_MODE" not in second
    assert len((cli.folder / "pages.jsonl").read_text().splitlines()) == 3


@only_on("sqlite")
def test_a_crawl_is_searched_and_exported(cli, web):
    web.routes = {"a.test/": page("http://b.test/"), "b.test/": page(title="Otters", text="Otters float on rivers.")}
    cli.crawl(seed="http://a.test/")
    assert cli.search("floating otter") == ["http://b.test/"]
    cli.run("export", "sites", "-o", "sites.csv")
    assert "b.test,Otters" in (cli.folder / "sites.csv").read_text()


@only_on("sqlite")
def test_a_deprecation_in_our_code_is_an_error_in_a_process_that_a_test_starts(cli):
    code = "import warnings; warnings.warn_explicit('old', DeprecationWarning, 'a.py', 1, 'squicrawl.a')"
    assert subprocess.run([sys.executable, "-c", code], env=cli.env, capture_output=True).returncode == 1


def test_make_lists_its_targets():
    listed = subprocess.run(["make", "help"], cwd=ROOT, capture_output=True, text=True, check=True).stdout
    assert "make crawl " in listed
