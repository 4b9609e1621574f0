"""Which posts a planet shows, and on which page: each post once, and no blog above its share of the front page.

`store/feeds/planet.py` supplies the stored entries, and `web/planet/` renders what is chosen.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from squicrawl.model.urls import path_of, site_of, target_of

# These are judgements.
MIN_BLOG_SHARE = 0.1  # one blog may fill so much of the front page, however many others there are
MOST_IN_A_DAY = 10  # posts of one blog on the front page; more are an import or a flood
SUMMARY_START_LENGTH = 80  # characters of a summary, which with a title and a date tell one post from all others


class Blog(NamedTuple):
    """A URL that is or was on a planet's list, with what was read there."""

    feed_id: int | None  # None if no feed has been read
    feed: str | None  # None for a site that has none
    name: str | None  # as the list gives it
    title: str | None  # as its feed gives it
    home: str
    is_listed: bool = True
    secrets: frozenset[str] = frozenset()  # the keys in its URLs
    has_login: bool = False

    @property
    def is_private(self) -> bool:
        return self.has_login or bool(self.secrets)


class PostCopy(NamedTuple):
    """A post as one feed has it. Times are UTC timestamps, which sort as text."""

    first_seen: str
    id: int
    feed_id: int
    url: str
    title: str | None
    published: str | None
    summary_start: str | None
    date: str  # by which a planet sorts it; empty if its age is unknown
    updated: str | None


class ChosenPost(NamedTuple):
    """One post of a planet, with the copy of it that is shown."""

    date: str
    first: PostCopy  # the copy that was seen first, whose id subscribers know it by
    shown: PostCopy
    feed_id: int  # of the listed blog that it is shown under


def newest_first(copies: Iterable[PostCopy], blogs: Mapping[int, Blog]) -> list[ChosenPost]:
    """Each post of the listed blogs once. `blogs` are by feed id, and include those that have left the list."""
    in_order_seen = sorted(copies)
    of_feed: dict[int, list[PostCopy]] = defaultdict(list)
    for copy in in_order_seen:
        of_feed[copy.feed_id].append(copy)
    # The listed feed that each copy may be shown under, by the copy's id.
    listed_under = {copy.id: copy.feed_id for copy in in_order_seen if blogs[copy.feed_id].is_listed}
    listed_under.update(_inherited(of_feed, blogs))

    def preference(copy: PostCopy) -> tuple[bool, bool, str, int]:
        """The highest is shown. The size of its feed puts a blog's main feed before that of a tag."""
        blog = blogs[copy.feed_id]
        return blog.is_listed, not blog.is_private, copy.updated or "", len(of_feed[copy.feed_id])

    choices = []
    for group in _grouped(in_order_seen, blogs):
        if candidates := [copy for copy in group if copy.id in listed_under]:
            first = group[0]
            shown = max(candidates, key=preference)
            date = min(first.date, shown.date) if first.published == shown.published else shown.date
            choices.append(ChosenPost(date, first, shown, listed_under[shown.id]))
    return sorted(choices, key=lambda choice: (choice.date, choice.first.first_seen, -choice.first.id), reverse=True)


def front_page(choices: Sequence[ChosenPost], size: int) -> list[ChosenPost]:
    """The newest posts, but for those that would take a blog above its share."""
    blog_count = len({choice.feed_id for choice in choices})
    if blog_count < 2:
        return list(choices[:size])
    share = math.ceil(max(size / blog_count, size * MIN_BLOG_SHARE))
    of_blog: Counter[int] = Counter()
    of_day: Counter[tuple[int, str]] = Counter()
    page: list[ChosenPost] = []
    for choice in choices:
        day = choice.feed_id, choice.date[:10]
        is_flood = bool(choice.date) and of_day[day] >= MOST_IN_A_DAY
        if of_blog[choice.feed_id] < share and not is_flood:
            page.append(choice)
            of_blog[choice.feed_id] += 1
            of_day[day] += 1
        if len(page) == size:
            break
    return page


def _grouped(copies: Iterable[PostCopy], blogs: Mapping[int, Blog]) -> list[list[PostCopy]]:
    """The copies of each post together, in their order. Two entries of one feed are always two posts."""
    sites = {feed_id: site_of(blog.home) for feed_id, blog in blogs.items()}
    groups: list[list[PostCopy]] = []
    group_by_key: dict[Hashable, list[PostCopy]] = {}
    for copy in copies:
        keys = _post_keys(copy, sites[copy.feed_id])
        for key in keys:
            group = group_by_key.get(key)
            if group and all(other.feed_id != copy.feed_id for other in group):
                break
        else:
            group = []
            groups.append(group)
        group.append(copy)
        for key in keys:
            group_by_key.setdefault(key, group)
    return groups


def _post_keys(copy: PostCopy, blog_site: int) -> list[Hashable]:
    """Copies that share any of these are one post. A link is not enough, as two link blogs may point to one page."""
    link = _plain_link(copy.url)
    keys: list[Hashable] = [(link, copy.title, copy.published), (link, copy.title, blog_site)]
    if copy.published:
        keys.append((link, copy.published))
        if copy.summary_start and len(copy.summary_start) == SUMMARY_START_LENGTH:
            keys.append((copy.title, copy.published, copy.summary_start))
    return keys


def _plain_link(url: str) -> str:
    """The same for a URL's `https` and `www.` forms, and whatever tracking parameters each feed adds."""
    address, _, fragment = url.partition("#")
    if "?" in address and (target := target_of(address)):
        address = target.url
    return address.partition("://")[2].removeprefix("www.").removesuffix("/") + "#" + fragment


def _inherited(of_feed: Mapping[int, list[PostCopy]], blogs: Mapping[int, Blog]) -> Iterator[tuple[int, int]]:
    """When a feed's URL is corrected in the list, the new feed takes over the posts that are older than its own.

    Yields the id of each such copy, with that of the new feed.
    """
    listed_with_title: dict[str | None, list[int]] = defaultdict(list)
    for feed_id in of_feed:
        if blogs[feed_id].is_listed:
            listed_with_title[blogs[feed_id].title].append(feed_id)
    for old_id, old_copies in of_feed.items():
        old = blogs[old_id]
        if old.is_listed:
            continue
        for new_id in listed_with_title[old.title]:
            if older := _older_posts(old_copies, of_feed[new_id], has_same_home=old.home == blogs[new_id].home):
                yield from ((copy.id, new_id) for copy in older)
                break


def _older_posts(old: Sequence[PostCopy], new: Sequence[PostCopy], has_same_home: bool) -> list[PostCopy]:
    """The posts of an old feed from before a new one begins, or none if the new one does not continue it."""
    if new[0].first_seen < old[0].first_seen:
        return []
    start = min((copy.published for copy in new if copy.published), default=None)
    new_keys = {_key_within_blog(copy) for copy in new}
    # The feed of a tag, or of another blog, lacks most of the posts of the time that the two have in common.
    in_common = [copy for copy in old if start and (copy.published or "") >= start]
    if in_common:
        is_continued = 2 * sum(_key_within_blog(copy) in new_keys for copy in in_common) > len(in_common)
    else:
        is_continued = has_same_home or any(_key_within_blog(copy) in new_keys for copy in old)
    if not is_continued:
        return []
    return [
        copy
        for copy in old
        if _key_within_blog(copy) not in new_keys and (not start or (copy.published or "") <= start)
    ]


def _key_within_blog(copy: PostCopy) -> Hashable:
    """Tells apart the posts of one blog, whatever its address."""
    return copy.title or copy.summary_start or path_of(copy.url), copy.published
