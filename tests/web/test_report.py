from scrapy import Request

from squicrawl.model.plan import DAY
from squicrawl.spiders.feeds import FeedsSpider
from squicrawl.spiders.hunt import HuntSpider
from squicrawl.spiders.links import LinksSpider
from squicrawl.store import exporting, open_database
from squicrawl.store.reports import broken_links, findings
from squicrawl.web import report
from tests.cli import only_on
from tests.loopback import Reply, in_turn, page, prose, redirect
from tests.web.visitor import Answer, report_on


def test_every_figure_is_of_one_crawl(db, simulate, monkeypatch):
    routes = {
        "start.test/": page("/more", "/gone", "http://shared.test/", "http://own.test/"),
        "wide.test/": page("http://shared.test/inner", *(f"http://s{n}.test/" for n in range(9))),
        **{host: page("http://s0.test/" * (host != "start.test")) for host in ("start.test", "s1.test", "s2.test")},
        "start.test/gone": Reply(status=404),
        "shared.test": page(),
    }
    narrow = simulate(routes, db=db)
    simulate(routes, db=db, seed="http://wide.test/")
    for name in ("PLOTTED_SITES", "_LIKELY_SITES"):
        monkeypatch.setattr(findings, name, 2)
    shown, figures = report_on(narrow), narrow.figures()
    counts = [figures[name] for name in ("sites", "sites_found", "pages", "indexed", "queued")]
    assert list(shown.figures().values()) == [*counts, 2] == [2, 3, 5, 3, 0, 2]
    assert "links are of all crawls" in shown.text()
    assert "a sample of 2" in shown.text()
    with open_database(db) as database:
        assert findings.sites_over_time(database, narrow.crawl_id, figures["sites_found"])[-1][1] == 3
        exported = [site["root"] for site in exporting.records(database, "sites", exporting.Selection(narrow.crawl_id))]
        assert sorted(exported) == sorted(row.split()[0] for row in shown.rows("#sites"))
        assert "wide.test" in Answer(report.report(database)).text("h1 + p")
    assert shown.rows("#sites") == ["shared.test alive Page 2 1", "own.test dead 1 0", "start.test alive Page 0 2"]


def test_broken_links_name_the_pages_that_hold_them(db, simulate, monkeypatch):
    routes = {
        "start.test/": page(*(f"/gone{n}" for n in range(60)), *(f"/{n}" for n in range(5)), "/old", "/twin", "/file"),
        **{f"start.test/{n}": page("/worst", title=n) for n in range(5)},
        "start.test/old": redirect("/older"),
        "start.test/older": redirect("/lost"),
        "start.test/twin": in_turn(redirect("https://start.test/twin"), Reply(status=410)),
        "start.test/file": Reply(b"%PDF-", type="application/pdf"),
    }
    run = simulate(routes, db=db)
    rows = {row.split()[0]: row.split(" ", 1)[1] for row in report_on(run).rows("#broken")}
    assert len(rows) == 63
    assert "http://start.test/file" not in rows
    assert rows["http://start.test/lost"] == "HTTP 404 http://start.test/ as http://start.test/old , which redirects"
    assert rows["https://start.test/twin"].startswith("HTTP 410 http://start.test/ as")

    monkeypatch.setattr(report, "BROKEN_LINKS", 1)
    shown = report_on(run)
    (worst,) = shown.rows("#broken")
    assert worst.startswith("http://start.test/worst HTTP 404")
    assert shown.text("#broken summary") == "and 2 more"
    assert len(shown.find(".referrers a")) == 5
    assert shown.text("#broken-note").startswith("The 1 most linked of 63.")
    assert "sample" not in shown.text()
    monkeypatch.setattr(broken_links, "MAX_LINKS_READ", 0)
    monkeypatch.setattr(report, "BROKEN_LINKS", 100)
    sampled = report_on(run)
    assert "a sample of 1 page" in sampled.text("#broken-note")
    assert len(sampled.rows("#broken")) == 63


def test_a_broken_link_that_was_taken_off_its_page_is_gone(db, simulate, clock):
    routes = {"start.test/": page("/gone", "/old", "/kept"), "start.test/old": redirect("/lost")}
    assert len(report_on(simulate(routes, db=db)).rows("#broken")) == 3
    routes["start.test/"] = page("/kept")
    clock.now += 40 * DAY
    shown = report_on(simulate(routes, db=db))
    assert shown.rows("#broken") == ["http://start.test/kept HTTP 404 http://start.test/"]
    assert shown.text("#broken-note").startswith("1 broken link,")


def test_a_failed_request_of_the_users_own_is_listed(simulate):
    class Asking(LinksSpider):
        def parse_start_url(self, response, **_):
            yield Request("http://start.test/asked", self.ignore)

        def ignore(self, response):
            pass

    shown = report_on(simulate({"start.test/": page()}, spider=Asking))
    assert shown.rows("#broken") == ["http://start.test/asked HTTP 404 your spider's code"]


def test_referrers_that_do_not_fit_are_counted(simulate, monkeypatch):
    routes = {"start.test/": page(*(f"/{n}" for n in range(9)))}
    routes |= {f"start.test/{n}": page("/gone", title=n) for n in range(9)}
    monkeypatch.setattr(report, "REFERRER_CHARACTERS", 5 * len("http://start.test/0"))
    shown = report_on(simulate(routes))
    assert len(shown.find(".referrers a")) == 5
    assert shown.rows("#broken")[0].endswith("and 4 more")


def test_the_files_of_a_crawls_only_site_are_checked(simulate):
    routes = {
        "start.test/": page("/gone.pdf", "/gone.png", "/there.pdf", "http://other.test/gone.pdf"),
        "start.test/there.pdf": Reply(b"%PDF-", type="application/pdf"),
    }
    alone = simulate(routes)
    broken = [row.split()[0] for row in report_on(alone).rows("#broken")]
    assert broken == ["http://start.test/gone.pdf", "http://start.test/gone.png"]
    assert not alone.requests_to("other.test")
    assert len(simulate(routes, seed="http://start.test/ http://second.test/").pages()) == 2


def test_each_hit_has_a_summary_of_its_own_keyword(db, simulate):
    routes = {"start.test/": page(text=f"An otter swims. {prose(1, 80)} The beavers build. {prose(2)} Another otter.")}
    hunt = {"spider": HuntSpider, "keywords": "Otter,beav*,sea lion"}
    shown = report_on(simulate(routes, db=db, text="1", **hunt))
    assert shown.rows("#keywords") == ["Otter 1 2", "beav* 1 1", "sea lion 0 0"]
    assert "Otter,beav*,sea lion" in shown.text()
    assert shown.texts("#hits mark") == ["otter", "beavers"]
    assert "No stored text shows it" in report_on(simulate(routes, **hunt)).rows("#hits")[1]


def test_a_common_keyword_does_not_crowd_out_a_rare_one(db, simulate, monkeypatch):
    routes = {
        "start.test/": page(*(f"/{n}" for n in range(5)), text="One newt."),
        **{f"start.test/{n}": page(text="otter " * (n + 2)) for n in range(5)},
    }
    monkeypatch.setattr(report, "HITS", 3)
    shown = report_on(simulate(routes, db=db, spider=HuntSpider, keywords="otter,newt"))
    hits = [row.split()[:3] for row in shown.rows("#hits")]
    assert hits == [
        ["http://start.test/4", "otter", "6"],
        ["http://start.test/3", "otter", "5"],
        ["http://start.test/", "newt", "1"],
    ]


def test_failing_feeds_are_listed_up_to_a_limit(simulate):
    outlines = "".join(f'<outline xmlUrl="http://b{n}.test/feed"/>' for n in range(101))
    routes = {"start.test/": Reply(f'<opml version="2.0"><body>{outlines}</body></opml>', type="text/xml")}
    shown = report_on(simulate(routes, spider=FeedsSpider))
    assert len(shown.find("#feeds li")) == 100
    assert "404" in shown.text("#feeds")
    assert "urgent of 101" in shown.text()


@only_on("sqlite")
def test_the_command_takes_a_crawl_by_name(cli, simulate):
    for name in ("first", "second"):
        simulate({}, db=cli.db, crawl=name)
    cli.run("report", "--crawl", "first")
    shown = Answer((cli.folder / "report.html").read_text())
    assert shown.text("h1") == "first not running"
    assert shown.rows("#broken") == ["http://start.test/ HTTP 404 the seeds"]


def test_a_database_with_no_crawl_has_a_report(db):
    with open_database(db, "crawl") as database:
        assert Answer(report.report(database)).text() == "No crawl has begun"
