import pytest

from squicrawl.model.secrets import has_secret, secrets_in


@pytest.mark.parametrize(
    ("url", "secrets"),
    [
        ("https://ann:hunter2@a.test/feed", {"ann", "hunter2"}),
        ("https://a.test/feed?token=abc", {"abc"}),
        ("https://a.test/?feed=rss2&api_key=abc", {"abc"}),
        ("https://a.test/feed?accessToken=abc&page=2", {"abc"}),
        ("https://a.test/feed?user=ann&password=otter", {"otter"}),
        ("https://a.test/feed?u=9f86d081884c7d65", {"9f86d081884c7d65"}),
        ("https://a.test/feed?Zk3PqL8xW2mN7vB4tY6r", {"Zk3PqL8xW2mN7vB4tY6r"}),
        ("https://a.test/rss/Zk3PqL8x-W2mN7_vB4tY6r/feed.xml", {"Zk3PqL8x-W2mN7_vB4tY6r"}),
        ("https://a.test/123e4567-e89b-12d3-a456-426614174000.rss", {"123e4567-e89b-12d3-a456-426614174000"}),
        ("https://a.test/private/x7k2.xml", {"x7k2"}),
    ],
)
def test_logins_and_keys_are_found(url, secrets):
    assert secrets_in(url) == secrets


@pytest.mark.parametrize(
    "url",
    [
        "https://a.test/?feed=rss2",
        "https://a.test/feed?author=ann&keyword=monkey&format=atom&token=",
        "https://a.test/feeds/1234567890123456789/posts/default?alt=rss",
        "https://a.test/tag/my-2024-reading-list-for-python3/feed",
        "https://a.test/TheDailyCuriousPerversions",
        "https://a.test/tag/auth/feed.xml",
        "https://a.test/tag/%D0%BD%D0%BE%D0%B2%D0%BE%D1%81%D1%82%D0%B8/feed",
        "https://a.test/feeds/videos.xml?channel_id=UCk3PqL8xW2mN7vB4tY6r1aZ",
    ],
)
def test_an_ordinary_url_holds_no_secret(url):
    assert not has_secret(url)
