"""Read JSON Feed, versions 1 and 1.1, for `extract/document.py`."""

import html
import json
from typing import Any

from squicrawl.extract.feed.fields import author_names, permalink, plain_title
from squicrawl.extract.feed.records import Enclosure, Feed, FeedFlaw
from squicrawl.extract.feed.safe_html import text_as_html
from squicrawl.extract.markup import Unreadable
from squicrawl.model.reasons import Reason


def read_json_feed(text: str, url: str) -> Feed:
    try:
        document = json.loads(text, strict=False)
    except (ValueError, RecursionError) as error:
        raise Unreadable(Reason.MALFORMED_JSON) from error
    if not isinstance(document, dict) or not isinstance(document.get("items"), list):
        raise Unreadable(Reason.NOT_A_FEED)
    feed = Feed(
        title=plain_title(_string(document, "title")),
        authors=author_names(_authors(document)),
        own_url=permalink(_string(document, "feed_url"), url),
        home=permalink(_string(document, "home_page_url"), url),
        next=permalink(_string(document, "next_url"), url),
    )
    for item in document["items"]:
        if isinstance(item, dict):
            _add_item(feed, item, url)
        else:
            feed.flaws[FeedFlaw.DAMAGED] += 1
    return feed


def _add_item(feed: Feed, item: dict[str, Any], url: str) -> None:
    guid = _string(item, "id")
    feed.add(
        guid=guid,
        link=permalink(_string(item, "url"), url) or permalink(guid) or permalink(_string(item, "external_url")),
        enclosure=_enclosure(item, url),
        title=plain_title(_string(item, "title")),
        published=_string(item, "date_published"),
        updated=_string(item, "date_modified"),
        authors=_authors(item),
        content=_string(item, "content_html") or text_as_html(_string(item, "content_text")),
        teaser=html.escape(_string(item, "summary")),
        base=url,
    )


def _enclosure(item: dict[str, Any], base: str) -> Enclosure | None:
    for attachment in _list(item, "attachments"):
        if url := permalink(_string(attachment, "url"), base):
            return Enclosure(url, _string(attachment, "mime_type"))
    image = permalink(_string(item, "image"), base)
    return Enclosure(image, "image") if image else None


def _authors(record: dict[str, Any]) -> list[str]:
    people = _list(record, "authors") or [record.get("author")]
    return [_string(person, "name") for person in people]


def _list(record: dict[str, Any], key: str) -> list[Any]:
    values = record.get(key)
    return values if isinstance(values, list) else []


def _string(record: Any, key: str) -> str:
    value = record.get(key) if isinstance(record, dict) else None
    return str(value) if isinstance(value, str | int) else ""
