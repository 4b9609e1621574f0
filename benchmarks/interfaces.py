"""What each command, served page and call of the API costs. `scale.py` asks the same of a large database."""

from benchmarks import webs
from benchmarks.costs import ROUNDS, middle
from benchmarks.harness import open_bench, report
from squicrawl.search.index import Folder
from squicrawl.store import open_database
from squicrawl.store.shared import documents

_API_PROGRAM = """
import os
from squicrawl.api import Database
with Database(os.environ["SQUICRAWL_DB"]) as database:
    assert sum(1 for record in database.{call})
"""
_LISTS_OF_SITES = (
    "/sites",
    "/sites?page=50",
    "/sites?q=77",
    "/sites?language=fi&sort=name",
    "/sites?sort=pages",
)
_SLOW = 3.0  # CPU seconds; a command that takes longer is run only once


def commands():
    for sites in (10, 800):
        with open_bench(webs.dense(sites, pages_each=25, paragraphs=8)) as bench:
            crawl = bench.new_crawl()
            report(f"{crawl.pages:,} pages", f"text and index take {_text_overhead(bench.db):.2f}x the plain text")
            report_searches(bench, webs.VOCABULARY[0])
            report_interfaces(bench, url="http://s7.test/notes/3", site="s7.test")
            _report_cost("export text", lambda bench=bench: bench.command("export", "text"))
    with open_bench(webs.dense(sites=100, pages_each=25)) as bench:
        _report_cost("a crawl of one page", lambda: bench.new_crawl(depth=0))
        hunt = bench.new_crawl("hunt", keywords=",".join(webs.VOCABULARY[20:23]))
        report(f"  hunt, {hunt.pages:,} pages", f"{hunt.pages_per_cpu_second:.0f} pages a CPU second")


def report_searches(bench, word):
    """A program that starts, and searches once."""
    _report_cost("search", lambda: bench.command("search", word))
    _report_api(bench, f"search({word!r})")


def report_interfaces(bench, url, site):
    """`url` and `site` are known to the bench's database."""
    _report_cost("scrapy version, for comparison", lambda: bench.python("-m", "scrapy", "version"))
    for words in (
        ["status"],
        ["why", url],
        ["report"],
        ["backup", "backup.db"],
        ["export", "pages"],
        ["export", "sites"],
        ["export", "sites", "-o", "sites.csv"],
        ["export", "links"],
        ["export", "urls"],
        ["export", "broken"],
    ):
        _report_cost(" ".join(words), lambda words=words: bench.command(*words))
    _report_api(bench, "export('sites')")
    with bench.serving() as visitor:
        for path in ("/status", *_LISTS_OF_SITES, f"/sites?to={site}", f"/sites/{site}"):
            first = visitor.cpu_milliseconds(path)
            again = visitor.cpu_milliseconds(path)
            report(f"  {path}", f"{first:.0f} CPU ms, then {again:.0f}")


def _report_api(bench, call):
    program = _API_PROGRAM.format(call=call)
    _report_cost(f"API: {call}", lambda: bench.python("-c", program))


def _report_cost(name, run):
    costs = [run()]
    while len(costs) < ROUNDS and costs[0].cpu_seconds < _SLOW:
        costs.append(run())
    report(
        f"  {name[:45]}",
        f"{middle(costs, 'cpu_seconds'):.2f} CPU s",
        f"{middle(costs, 'seconds'):.2f} s",
        f"{middle(costs, 'peak_mb'):.0f} MB",
    )


def _text_overhead(location):
    """The size of the stored text and its index, as a multiple of the text's own."""
    with open_database(location) as database:
        texts = (f"{document.title} {document.main} {document.rest}" for document in documents.stored(database))
        plain_size = sum(len(text.encode()) for text in texts)
        tables_size = database.value("select sum(pgsize) from dbstat where name like '%documents%'")
        return (tables_size + Folder.of(database).size()) / plain_size
