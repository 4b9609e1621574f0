"""A crawl's seeds and filters change between its runs."""

import pytest

from squicrawl.model.errors import BadArgument
from squicrawl.model.plan import DAY
from squicrawl.spiders.feeds import FeedsSpider
from squicrawl.spiders.hunt import HuntSpider
from tests.loopback import Reply, page, redirect


def small_sites(hit):
    return page("/x", "/docs/y", title=hit.url) if hit.path != "/robots.txt" else None


def hosts(crawl):
    return {url.split("/")[2] for url in crawl.pages()}


@pytest.fixture
def named(simulate, db):
    def named(seed=None, routes=small_sites, **options):
        return simulate(routes, seed=seed, crawl="mine", db=db, **options)

    return named


@pytest.mark.parametrize("scope", ["web", "site"])
def test_an_added_seed_costs_only_its_own_requests(named, scope):
    assert len(named("http://a.test/", scope=scope).pages()) == 3
    later = named("http://a.test/ http://b.test/")
    assert hosts(later) == {"b.test"}
    assert len(later.pages()) == 3
    assert len(named().pages()) == 6  # unedited, it makes a whole new pass


def test_an_edited_seed_file_goes_on_with_its_crawl_unless_no_seed_is_left(simulate, db, tmp_path):
    def crawl(*names):
        (tmp_path / "seeds.txt").write_text("".join(f"http://{name}.test/\n" for name in names))
        return simulate(small_sites, seed=None, seed_file=str(tmp_path / "seeds.txt"), db=db)

    first, edited, other = crawl("a", "b"), crawl("b", "c", "a"), crawl("d")
    assert hosts(edited) == {"c.test"}
    assert first.crawl_id == edited.crawl_id != other.crawl_id


def test_a_crawl_with_no_name_is_edited_by_its_short_one(simulate, db):
    simulate(small_sites, db=db)
    assert hosts(simulate(small_sites, db=db, crawl="links-1", seed="http://start.test/ http://b.test/")) == {"b.test"}


def test_a_narrower_filter_skips_what_is_queued_and_a_wider_one_brings_it_back(named):
    assert named("http://a.test/", max_pages="1").figures()["queued"] == 2
    narrow = named(deny="/docs/")
    assert narrow.pages() == ["http://a.test/x"]
    assert narrow.reasons()["http://a.test/docs/y"] == "matches deny"
    assert "http://a.test/docs/y" not in named().pages()  # a filter that is left out keeps its value
    assert named(deny="").pages() == ["http://a.test/docs/y"]


@pytest.mark.parametrize(("narrow", "wide"), [({"depth": "0"}, {"depth": "1"}), ({"scope": "site"}, {"scope": "web"})])
def test_a_wider_depth_or_scope_fetches_only_what_was_skipped(named, narrow, wide):
    routes = {"a.test/": page("http://b.test/")}
    named("http://a.test/", routes, **narrow)
    assert named(routes=routes, **wide).pages() == ["http://b.test/"]


def test_what_a_new_filter_excludes_is_not_fetched_again(named):
    named("http://a.test/")
    named(deny="/docs/")
    assert sorted(named().pages()) == ["http://a.test/", "http://a.test/x"]


def test_a_site_that_was_out_of_scope_comes_in_with_its_seed(named):
    routes = {"a.test/": page("http://b.test/unlinked"), "b.test": page()}
    named("http://a.test/", routes, scope="site")
    assert sorted(named("http://a.test/ http://b.test/", routes).pages()) == [
        "http://b.test/",
        "http://b.test/unlinked",
    ]


@pytest.mark.parametrize("scope", ["web", "site"])
def test_a_seed_that_is_taken_away_is_no_longer_refreshed_until_it_returns(named, clock, scope):
    routes = {"b.test/": redirect("http://moved.test/", 301), "a.test": small_sites, "moved.test": small_sites}
    named("http://a.test/ http://b.test/", routes, scope=scope)
    clock.now += 30 * DAY
    assert hosts(named("http://a.test/", routes)) == hosts(named(routes=routes)) == {"a.test"}
    assert hosts(named("http://a.test/ http://b.test/", routes)) == {"b.test", "moved.test"}


def test_a_seed_is_fetched_though_a_filter_had_skipped_it_as_a_link(named):
    named("http://a.test/", deny="/docs/")
    assert named("http://a.test/ http://a.test/docs/y").pages() == ["http://a.test/docs/y"]


def test_a_page_that_becomes_a_seed_is_in_every_later_pass(named):
    named("http://a.test/")
    named("http://a.test/ http://a.test/x")
    assert len(named().pages()) == 3


def test_taking_away_a_seed_leaves_the_seed_that_it_redirects_to(named):
    routes = {"old.test/": redirect("http://new.test/"), "new.test/": page()}
    named("http://old.test/ http://new.test/", routes)
    named("http://new.test/", routes)
    assert named(routes=routes).pages() == ["http://new.test/"]


def test_a_seed_that_is_taken_away_in_the_midst_of_a_pass(named):
    both = "http://a.test/ http://b.test/"
    named(both)
    named(max_pages=1)
    assert hosts(named("http://a.test/")) | hosts(named()) == {"a.test"}
    assert len(named(both).pages() + named().pages()) >= 6 == len(set(named().pages()))


def test_an_added_seed_may_redirect_to_a_page_that_a_filter_had_skipped(named):
    routes = {"a.test/": page("http://b.test/en/"), "b.test/": redirect("/en/"), "b.test/en/": page()}
    named("http://a.test/", routes, allow="/blog/")
    assert named("http://a.test/ http://b.test/", routes).pages() == ["http://b.test/", "http://b.test/en/"]


def test_a_redirect_for_a_day_does_not_widen_the_scope_for_good(named):
    routes = {"a.test/": redirect("http://host.test/suspended"), "host.test": page("/plans")}
    assert "http://host.test/plans" in named("http://a.test/", routes, scope="site").pages()
    routes["a.test/"] = page()
    named(routes=routes)
    assert "http://host.test/plans" not in named(routes=routes).pages()


def test_a_page_that_recovers_is_not_counted_again(named):
    for status in (200, 403, 200, 403, 200):
        named("http://a.test/", {"a.test/": page("/x"), "a.test/x": Reply("<p>x", status=status)}, site_pages=3)
    assert "http://a.test/y" in named(routes={"a.test/": page("/x", "/y"), "a.test": page()}, site_pages=3).pages()


def test_the_keywords_of_a_hunt_cannot_change(named):
    named("http://a.test/", spider=HuntSpider, keywords="otter")
    with pytest.raises(BadArgument, match="hunts for 'otter'"):
        named(spider=HuntSpider, keywords="beaver")


def test_a_name_belongs_to_one_spider(named):
    with pytest.raises(BadArgument, match="no crawl named 'mine'"):
        named()
    named("http://a.test/")
    with pytest.raises(BadArgument, match="belongs to the spider links"):
        named("http://a.test/", spider=FeedsSpider)


@pytest.mark.parametrize("seed", ["/~ann", "/~ann/", "/~ann/index.html"])
def test_a_path_scope_is_the_seeds_own_folder(simulate, seed):
    routes = {"a.test": page("/", "/~bob", "/~anna", "/~ann/notes")}
    assert simulate(routes, seed=f"http://a.test{seed}", scope="path").pages()[1:] == ["http://a.test/~ann/notes"]


@pytest.mark.parametrize(("below", "reached"), [("/team/ann/notes", "/team/ann/notes"), ("/", "/team/bob")])
def test_a_seed_with_nothing_below_it_is_a_page_of_the_folder_around_it(simulate, db, below, reached):
    routes = {"a.test": page("/", "/team/bob", below)}
    first = simulate(routes, db=db, seed="http://a.test/team/ann", scope="path", max_pages=1)
    resumed = simulate(routes, db=db, seed="http://a.test/team/ann", scope="path")
    assert first.pages() + resumed.pages() == ["http://a.test/team/ann", f"http://a.test{reached}"]


def test_site_pages_reads_each_site_so_far_before_it_goes_on(named):
    def routes(hit):
        onward = f"http://s{int(hit.host[1:-5]) + 1}.test/"
        return page(*(f"/p/{n}" for n in range(20)), onward, title=hit.url) if hit.path != "/robots.txt" else None

    crawl = named(
        "http://s0.test/", routes, site_pages="5", requests=120, settings={"CONCURRENT_REQUESTS_PER_DOMAIN": 3}
    )
    assert [len(crawl.requests_to(f"s{n}.test")) for n in range(10)] == [6] * 10
    assert len(named(routes=routes, site_pages="7", deny=r"s\d\d").requests_to("s3.test")) == 2
