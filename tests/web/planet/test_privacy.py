import pytest

from tests.blogs import post, rss
from tests.loopback import Reply

KEY = "9f86d081884c7d65"


@pytest.mark.parametrize(
    "url", [f"http://a.test/mine?token={KEY}", f"http://a.test/mine/{KEY}.xml", f"http://ann:{KEY}@a.test/mine"]
)
@pytest.mark.parametrize("is_in_a_file", [False, True])
def test_a_private_feed_gives_only_titles_and_links(read, publish, listing, url, is_in_a_file):
    items = rss(
        post("Paid", 3, "Hidden words", f"/paid?id=7&auth={KEY}", '<enclosure url="/hidden.mp3"/>'),
        post("Relative", 2, "Hidden words", "#2"),
        f'<title>Episode</title><enclosure url="/hidden/{KEY[::-1]}.mp3"/>',
    )
    feed = Reply(
        items.body.replace("<channel>", f"<channel><title>Feed at {url}</title><link>{url}</link>"), type="text/xml"
    )
    read({"a.test": feed}, text="1", **listing(url) if is_in_a_file else {"seed": url})
    site = publish()
    everything = "".join(site.files.values()).lower()
    assert site.titles() == ["Paid", "Relative", "Episode"]
    assert site.feed.entries[0].link == "http://a.test/paid?id=7"
    assert [secret for secret in (KEY, "/mine", "hidden words", "/hidden") if secret in everything] == []
    assert "1 private feed" in site.notes[0]
    assert KEY not in site.notes[0]
    assert [record["feed"] for record in read.export("sites")] == [None]


def test_a_key_in_a_title_or_a_path_is_not_published(read, publish):
    read({"a.test": rss(post("For otter77", 1, link="/otter77/post"))}, seed="http://a.test/feed?key=otter77")
    assert "otter77" not in "".join(publish().files.values())


def test_the_posts_of_a_private_feed_stay_private_when_its_url_is_corrected(read, publish, listing):
    read({"a.test": rss(post("Old", 1, "Hidden words"))}, crawl="p", text="1", **listing("http://a.test/feed?key=abc"))
    read({"a.test": rss(post("New", 2, "Open words"))}, crawl="p", text="1", **listing("http://a.test/feed"))
    assert publish().page().css(".content::text").getall() == ["Open words"]


def test_an_ordinary_query_is_no_secret(read, publish):
    read({"a.test": rss(post("One", 1, "Words"))}, seed="http://a.test/?feed=rss2", text="1")
    site = publish()
    assert site.feed.entries[0].content[0].value == "Words"
    assert "http://a.test/?feed=rss2" in site.files["blogs.opml"]
    assert site.notes == []
