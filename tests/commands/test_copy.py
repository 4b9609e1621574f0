from squicrawl.model.runs import RunState
from squicrawl.spiders.feeds import FeedsSpider
from squicrawl.spiders.hunt import HuntSpider
from squicrawl.store import exporting, open_database
from squicrawl.store.crawl import runs
from tests.cli import only_on
from tests.commands.webs import BLOGS
from tests.loopback import page


@only_on("sqlite")
def test_a_copy_has_every_record(run, postgres_server):
    run.crawl({"a.test/": page("http://b.test/", "http://c.test/")}, text=1, order="near")
    run.crawl(BLOGS, seed="http://a.test/one.xml", spider=FeedsSpider, text=1)
    run.crawl({"d.test/": page(text="otter")}, seed="http://d.test/", spider=HuntSpider, keywords="otter")
    run("block", "c.test")

    def contents():
        exports = {name: sorted(run("export", name).out.splitlines()) for name in exporting.EXPORTS}
        return exports, run("block").out, run.json("crawls", "--json")

    before = contents()
    destination = postgres_server.new_database()
    with open_database(destination, "crawl") as database:
        runs.record_failed_start(database, "links", None, RunState.FAILED, "no seed")
    run("copy", destination)
    run.db = destination
    assert contents() == before
    assert all(before[0].values())


@only_on("sqlite")
def test_a_block_set_in_the_destination_stays_and_costs_no_site(run, postgres_server):
    run.crawl({"a.test/": page("http://b.test/")})
    source = run.db
    destination = postgres_server.new_database()
    run.db = destination
    run.crawl({"spam.test/": page()}, seed="http://spam.test/", crawl="trial")
    run("block", "spam.test")
    run("drop", "trial")
    run.db = source
    run("copy", destination)
    with open_database(destination) as database:
        states = {site["root"]: site["state"] for site in exporting.records(database, "sites")}
    assert states.keys() == {"a.test", "b.test", "spam.test"}
    assert states["spam.test"] == "blocked"
