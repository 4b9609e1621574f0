import pytest
from publicsuffixlist import PublicSuffixList

from squicrawl.model import urls
from squicrawl.policy.blocks import Block
from squicrawl.store import open_database
from squicrawl.store.shared import blocks
from tests.cli import only_on
from tests.loopback import page, prose

NEIGHBOURS = {
    "a.test/": page(
        *(f"http://tilde.test/~u{n}/" for n in (3, 30)),
        *(f"http://{host}.host.test/" for host in ("u3", "x.u3", "xu3")),
        "http://b.test/",
    ),
    "tilde.test/~u3/": page("more", "http://c.test/", title="Third", text="zzthird"),
    "tilde.test/~u3/more": page(text=prose(1)),
    "tilde.test/~u30/": page(text="thirtieth"),
    **{f"{host}.host.test/": page(text=prose(host)) for host in ("u3", "x.u3", "xu3")},
    "b.test/": page("http://a.test/", title="Zzsecret", text=f"zzsecret {prose(2)}"),
    "c.test/": page(),
}


def test_only_what_was_named_is_removed_until_it_is_undone(run):
    run.crawl(NEIGHBOURS, text=1)
    everything = run.column("pages", "url")
    assert "removed 5 pages" in run("block", "http://tilde.test/~u3/", "u3.host.test", "b.test").out
    left = ["http://a.test/", "http://c.test/", "http://tilde.test/~u30/", "http://xu3.host.test/"]
    assert run.column("pages", "url") == run.column("urls", "url") == left
    assert set(run.column("text", "url")) <= set(left)
    sites = {site["root"]: site for site in run.json("export", "sites")}
    assert sites["b.test"]["state"] == "blocked"
    assert sites["b.test"]["title"] is None
    assert sites["c.test"]["inbound"] == 0
    assert sites["tilde.test"]["title"] != "Third"
    assert run.column("links", "source") == ["a.test"] * 2
    status = run.status()
    assert status["pages"] == 4
    assert status["urls"] == 4
    assert status["sites"] == 4
    assert status["sites_found"] == 4
    assert run("block").out.split() == status["blocked"] == ["b.test", "u3.host.test", "tilde.test/~u3/"]
    assert "tilde.test/~u3/ is blocked" in run("why", "http://tilde.test/~u3/more").out
    assert "since been removed" in run("why", "http://c.test/").out
    assert sorted(run.crawl(NEIGHBOURS, text=1).pages()) == left
    assert "the block is of u3.host.test" in run("block", "x.u3.host.test", "--undo", code=2).log
    assert "c.test is not blocked" in run("block", "c.test", "--undo", code=2).log
    run("block", "--undo", *run("block").out.split())
    assert sorted(run.crawl(NEIGHBOURS, text=1).pages()) == everything
    assert "blocked" not in run.column("sites", "state")


def test_blocking_what_is_queued_leaves_the_queue_true(run):
    run.crawl(NEIGHBOURS, max_pages=1)
    run("block", "tilde.test/~u3/", "tilde.test/~u30/", "xu3.host.test")
    assert run.status()["queued"] == 3
    assert len(run.crawl(NEIGHBOURS).pages()) == 3
    assert run.status()["queued"] == 0


def test_a_file_of_targets_before_the_first_crawl(run, tmp_path):
    assert run("block").out == ""
    (tmp_path / "spam").write_text("".join(f"s{n}.test\n" for n in range(1200)) + "b.test\n")
    assert "use --file" in run("block", "spam", code=2).log
    assert "and 1,196 more" in run("block", "--file", "spam").out
    status = run.status()
    assert len(status["blocked"]) == 20
    assert status["blocked_count"] == 1201
    assert len(run("block").out.split()) == 1201
    assert not run.crawl(NEIGHBOURS).requests_to("b.test")
    assert {"b.test", "s1.test"}.isdisjoint(run.column("sites", "root"))


@only_on("sqlite")
def test_a_blocked_sites_words_leave_the_disk(run, stored_bytes):
    for number in range(3):
        run.crawl(NEIGHBOURS | {"b.test/": page(title="zzsecret", text=f"zzsecret {prose(number)}")}, text=1)
    assert run.json("search", "zzsecret", "--json")
    assert b"zzsecret" in stored_bytes()
    run("block", "b.test")
    assert b"zsecret" not in stored_bytes()
    assert not run("search", "zzsecret", "--json").out


@only_on("sqlite")
def test_a_blocked_folders_words_leave_the_disk(run, stored_bytes):
    web = {"a.test/~ann/": page("/~bob/", title="zzsecret", text="zzsecret " * 50 + prose(1)), "a.test/~bob/": page()}
    run.crawl(web, seed="http://a.test/~ann/", order="near", text=1)
    assert b"zzsecret" in stored_bytes()
    run("block", "a.test/~ann/")
    assert b"zsecret" not in stored_bytes()
    assert run.column("pages", "url") == ["http://a.test/~bob/"]


@pytest.mark.parametrize("blocked", ["http://a.test/post-1.html", "http://a.test/?p=1"])
def test_a_blocked_page_leaves_the_rest_of_its_site(run, blocked):
    paths = ["/", "/post-1.html", "/post-2.html", "/?p=1", "/?p=2"]
    web = {"a.test": lambda hit: page(*paths, text=prose(hit.url))}
    rest = sorted({f"http://a.test{path}" for path in paths} - {blocked})
    run.crawl(web)
    run("block", blocked)
    assert run.column("pages", "url") == rest
    assert sorted(run.crawl(web).pages()) == rest


def test_a_block_of_all_paths_on_a_host_from_an_older_release_can_be_undone(run):
    with open_database(run.db, "crawl") as database:
        blocks.block(database, [Block("a.test", "a.test", "/")])
    run("block", "--undo", *run("block").out.split())
    assert run("block").out == ""


@pytest.fixture
def set_suffixes(monkeypatch):
    """Put another Public Suffix List in place, as an upgrade of its package does."""

    def set_suffixes(*rules):
        suffixes = PublicSuffixList(list(rules))
        monkeypatch.setattr(urls, "_suffixes", lambda with_punycode: suffixes)
        urls._site_of.cache_clear()

    yield set_suffixes
    urls._site_of.cache_clear()


@only_on("sqlite")
@pytest.mark.parametrize("blocked", ["ann.host.test", "ann.host.test/x"])
@pytest.mark.parametrize(("before", "after"), [("test", "host.test"), ("host.test", "test")])
def test_a_block_holds_when_its_sites_root_changes(run, set_suffixes, blocked, before, after):
    web = {"a.test/": page("http://ann.host.test/x", "http://bob.host.test/x")}
    set_suffixes(before)
    run("block", blocked)
    set_suffixes(after)
    assert run.crawl(web).pages() == ["http://a.test/", "http://bob.host.test/x"]
    assert "is blocked" in run("why", "ann.host.test/x").out
    run("block", "--undo", blocked)
    assert run("block").out == ""


def test_a_blocked_site_that_becomes_a_platform_stays_blocked(run, set_suffixes):
    run("block", "host.test")
    set_suffixes("host.test")
    assert run.crawl({"a.test/": page("http://ann.host.test/")}).pages() == ["http://a.test/"]
    assert run.column("sites", "root") == ["a.test"]


def test_pages_that_were_stored_under_an_older_root_are_removed(run, set_suffixes):
    run.crawl({"a.test/": page("http://ann.host.test/"), "ann.host.test/": page()})
    set_suffixes("host.test")
    run("block", "ann.host.test")
    assert run.column("pages", "url") == ["http://a.test/"]


def test_a_site_that_was_near_only_through_a_blocked_one_is_no_longer(run):
    seeds = [f"http://m{n}.test/" for n in range(5)]
    web = {f"m{n}.test/": page(seeds[n - 1], "http://friend.test/") for n in range(5)}
    web |= {"friend.test/": page(*seeds[:3], "http://guest.test/"), "guest.test/": page("http://friend.test/")}
    options = {"seed": " ".join(seeds), "order": "near", "crawl": "ring"}
    run.crawl(web, **options)
    assert run.column("sites", "root", "--crawl", "ring", "--role", "near") == ["friend.test", "guest.test"]
    run("block", "friend.test")
    run.crawl(web, **options)
    assert run.column("sites", "root", "--crawl", "ring", "--role", "near") == []
