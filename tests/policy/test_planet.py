from collections import Counter

import pytest

from squicrawl.policy.planet import Blog, PostCopy, front_page, newest_first

BLOGS = {n: Blog(n, f"http://b{n}.test/feed", None, f"Blog {n}", f"http://b{n}.test/") for n in range(30)}


def copy(feed_id, number, **fields):
    date = f"{2026 - number}-01-01T00:00:00Z"
    url = f"http://b{feed_id}.test/{number}"
    return PostCopy("2027", 1000 * feed_id + number, feed_id, url, "News", date, "Words", date, None)._replace(**fields)


@pytest.mark.parametrize(("blog_count", "share"), [(1, 100), (2, 50), (4, 25), (30, 10)])
def test_a_busy_blog_has_an_equal_share_of_the_front_page_and_at_least_a_tenth(blog_count, share):
    copies = [copy(0, number) for number in range(150)] + [copy(blog, 200) for blog in range(1, blog_count)]
    page = front_page(newest_first(copies, BLOGS), 100)
    assert Counter(choice.feed_id for choice in page) == {0: share} | dict.fromkeys(range(1, blog_count), 1)


def test_two_blogs_may_use_one_title_on_one_day():
    assert len(newest_first([copy(0, 1), copy(1, 1)], BLOGS)) == 2


def test_two_link_blogs_may_point_to_one_page():
    link = "http://news.test/story"
    assert len(newest_first([copy(0, 1, url=link), copy(1, 2, url=link)], BLOGS)) == 2


def test_posts_that_share_a_link_in_two_feeds_are_each_shown_once():
    copies = [copy(blog, number, url="http://b0.test/all") for blog in (0, 1) for number in (1, 2, 3)]
    assert [choice.first.id for choice in newest_first(copies, BLOGS)] == [1, 2, 3]


def test_the_copy_that_was_edited_last_is_shown():
    edited = copy(1, 1, url="http://b0.test/1", title="Mended", updated="2027")
    (choice,) = newest_first([copy(0, 1), edited], BLOGS)
    assert choice.shown == edited
