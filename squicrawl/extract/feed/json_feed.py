"""JSON Feed."""

import html
import json
from typing import Any

from squicrawl.extract.feed.records import Feed, Flaw, author_name, permalink, plain_title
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
        author=author_name(_author(document)),
        own_url=permalink(_string(document, "feed_url"), url),
        home=permalink(_string(document, "home_page_url"), url),
        next=permalink(_string(document, "next_url"), url),
    )
    for item in document["items"]:
        if not isinstance(item, dict):
            feed.flaws[Flaw.DAMAGED] += 1
            continue
        guid = _string(item, "id")
        feed.add(
            guid=guid,
            link=permalink(_string(item, "url"), url) or permalink(guid) or permalink(_string(item, "external_url")),
            enclosure=permalink(_string(_first(item, "attachments"), "url"), url),
            title=plain_title(_string(item, "title")),
            published=_string(item, "date_published"),
            updated=_string(item, "date_modified"),
            author=_author(item),
            content=_string(item, "content_html") or html.escape(_string(item, "content_text")),
            teaser=html.escape(_string(item, "summary")),
            base=url,
        )
    return feed


def _author(record: dict[str, Any]) -> str:
    return _string(_first(record, "authors"), "name") or _string(record.get("author"), "name")


def _first(record: dict[str, Any], key: str) -> Any:
    values = record.get(key)
    return values[0] if isinstance(values, list) and values else None


def _string(record: Any, key: str) -> str:
    value = record.get(key) if isinstance(record, dict) else None
    return str(value) if isinstance(value, str | int) else ""
