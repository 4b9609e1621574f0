import pytest

from squicrawl.model.errors import BadArgument
from squicrawl.model.urls import target_of
from squicrawl.policy.blocks import Block, Blocklist
from squicrawl.seeds.blocklist import listed_targets, typed_targets
from tests.cli import only_on
from tests.web import page, prose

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


def names(targets):
    return [Block.of(target).name(target.root) for target in targets]


@pytest.mark.parametrize(
    ("typed", "name", "covered", "spared"),
    [
        ("www.a.test", "a.test", "x.a.test/y", "b.test/"),
        ("https://A.test:8443/", "a.test", "a.test/", "aa.test/"),
        ("*.a.test", "a.test", "x.a.test/", "b.test/"),
        ("u3.a.test", "u3.a.test", "x.u3.a.test./y", "xu3.a.test/"),
        ("http://a.test/~u3", "a.test/~u3/", "www.a.test/%7Eu3?x", "a.test/~u30/"),
        ("a.test/u3/*", "a.test/u3/", "a.test/u3", "x.a.test/u3/"),
        ("a.test/u3/post.html?page=2", "a.test/u3/", "a.test/u3/other", "a.test/"),
        ("a.test/é/", "a.test/%C3%A9/", "a.test/%c3%a9/x", "a.test/e/"),
        ("a.test/index.html", "a.test/", "a.test/x/y", "x.a.test/"),
    ],
)
def test_what_a_target_covers(typed, name, covered, spared):
    (target,) = typed_targets([typed])
    blocklist = Blocklist.of([Block.of(target)])
    covered, spared = (target_of(f"http://{url}") for url in (covered, spared))
    assert names([target]) == [name]
    assert blocklist.covers(covered.site, covered.url) and not blocklist.covers(spared.site, spared.url)


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("list.txt", "use --file"),
        ("./blocks", "use --file"),
        ("*.example", "a site of its own"),
        ("*.github.io", "a site of its own"),
        ("spam*.test", "is a pattern"),
        ("a.test/x*", "is a pattern"),
        ("", "not an http"),
        ("ftp://a.test/", "not an http"),
    ],
)
def test_a_target_that_cannot_be_meant(typed, cause):
    with pytest.raises(BadArgument, match=cause):
        typed_targets([typed])


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff# spam\r\na.test\r\n\r\nhttp://b.test/  # the worst\r\n",
        "*.a.test\n.b.test\n",
        "127.0.0.1 localhost\n::1 ip6-localhost\n0.0.0.0 0.0.0.0\n0.0.0.0 a.test\n127.0.0.1\tb.test # ads\n",
        "[Adblock Plus 2.0]\n! Title: see c.test\n||a.test^\n||b.test^\n",
        "domain;note\na.test;spam\nb.test;more spam\n",
        "root;title;url\na.test;A;http://x.a.test/\nb.test;;\n",
        '"root","title","url"\n"a.test","A","http://x.a.test/"\n"b.test","",""\n',
        "root,title,url\na.test,A,http://x.a.test/\nb.test,,\n",
    ],
)
def test_the_forms_of_a_list(text):
    assert names(listed_targets(text.encode(), "list")) == ["a.test", "b.test"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "holds no host"),
        ("*.example\na.test", "line 1"),
        ("a.test\nnot a name", "line 2"),
        ("||a.test^$third-party\n||b.test^", "line 1"),
        ("||a.test^\nb.test##.advert", "line 2: this rule hides"),
        ("<html>", "not a list"),
    ],
)
def test_a_bad_list(text, cause):
    with pytest.raises(BadArgument, match=cause):
        listed_targets(text.encode(), "list")


def test_only_what_was_named_is_removed_until_it_is_undone(run):
    run.crawl(NEIGHBOURS, text=1)
    everything = run.column("pages", "url")
    assert "removed 5 pages" in run("block", "http://tilde.test/~u3/", "u3.host.test", "b.test").out
    left = ["http://a.test/", "http://c.test/", "http://tilde.test/~u30/", "http://xu3.host.test/"]
    assert run.column("pages", "url") == run.column("urls", "url") == left
    assert set(run.column("text", "url")) <= set(left)
    sites = {site["root"]: site for site in run.json("export", "sites")}
    assert (sites["b.test"]["state"], sites["b.test"]["title"], sites["c.test"]["inbound"]) == ("blocked", None, 0)
    assert sites["tilde.test"]["title"] != "Third" and run.column("links", "source") == ["a.test"] * 2
    status = run.status()
    assert (status["pages"], status["urls"], status["sites"], status["sites_found"]) == (4, 4, 4, 4)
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
    assert len(run.crawl(NEIGHBOURS).pages()) == 3 and run.status()["queued"] == 0


def test_a_file_of_targets_before_the_first_crawl(run, tmp_path):
    assert run("block").out == ""
    (tmp_path / "spam").write_text("".join(f"s{n}.test\n" for n in range(1200)) + "b.test\n")
    assert "use --file" in run("block", "spam", code=2).log
    assert "and 1,196 more" in run("block", "--file", "spam").out
    status = run.status()
    assert (len(status["blocked"]), status["blocked_count"], len(run("block").out.split())) == (20, 1201, 1201)
    assert not run.crawl(NEIGHBOURS).requests_to("b.test")
    assert {"b.test", "s1.test"}.isdisjoint(run.column("sites", "root"))


@only_on("sqlite")
def test_a_blocked_sites_words_leave_the_disk(run, stored_bytes):
    for number in range(3):
        run.crawl(NEIGHBOURS | {"b.test/": page(title="zzsecret", text=f"zzsecret {prose(number)}")}, text=1)
    assert run.json("search", "zzsecret", "--json") and b"zzsecret" in stored_bytes()
    run("block", "b.test")
    assert b"zsecret" not in stored_bytes() and not run("search", "zzsecret", "--json").out


@only_on("sqlite")
def test_a_blocked_folders_words_leave_the_disk(run, stored_bytes):
    web = {"a.test/~ann/": page("/~bob/", title="zzsecret", text="zzsecret " * 50 + prose(1)), "a.test/~bob/": page()}
    run.crawl(web, seed="http://a.test/~ann/", order="near", text=1)
    assert b"zzsecret" in stored_bytes()
    run("block", "a.test/~ann/")
    assert b"zsecret" not in stored_bytes() and run.column("pages", "url") == ["http://a.test/~bob/"]
