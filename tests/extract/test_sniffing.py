import gzip
import io
import tarfile

import pytest

from squicrawl.extract.sniffing import BodyKind, kind_of


def tar_of(content):
    archive, member = io.BytesIO(), tarfile.TarInfo("a.xml")
    member.size = len(content)
    with tarfile.open(fileobj=archive, mode="w") as tar:
        tar.addfile(member, io.BytesIO(content))
    return archive.getvalue()


@pytest.mark.parametrize(
    ("body", "content_type", "kind"),
    [
        (b"<!doctype html><html><p>An <rss> element", "application/octet-stream", BodyKind.PAGE),
        (b"Just words", "text/html", BodyKind.PAGE),
        (b"<p>No type", "", BodyKind.PAGE),
        (b"Use <b> for bold", "text/plain", BodyKind.PLAIN_TEXT),
        (b'\xef\xbb\xbf\n<?xml version="1.0"?><!-- <html> --><rdf:RDF>', "text/html", BodyKind.XML_FEED),
        ("<feed>".encode("utf-16"), "text/plain", BodyKind.XML_FEED),
        (b'{"version": "https:\\/\\/jsonfeed.org\\/version\\/1"', "text/html", BodyKind.JSON_FEED),
        (b'{"items": [{"content_html": "', "application/json", BodyKind.JSON_FEED),
        (b'{"description": "', "application/feed+json", BodyKind.JSON_FEED),
        (b'{"items": [{"x": 1}', "application/json", BodyKind.OTHER),
        (b"<urlset>", "", BodyKind.SITEMAP),
        (b"<sitemapindex>", "image/png", BodyKind.SITEMAP_INDEX),
        (b"https://a.test/\nhttps://a.test/b", "text/plain", BodyKind.TEXT_SITEMAP),
        (b'<body><outline xmlUrl="x">', "text/html", BodyKind.OPML),
        (b'<?xml version="1.0"?><!--' + b"licence " * 200, "text/html", BodyKind.UNDECIDED),
        (b'<?xml version="1.0"?><svg>', "text/xml", BodyKind.OTHER),
        (gzip.compress(b"<urlset>", mtime=0), "application/gzip", BodyKind.GZIP),
        (tar_of(b"<rss>"), "application/gzip", BodyKind.OTHER),
    ],
    ids=lambda value: value.name if isinstance(value, BodyKind) else "",
)
def test_the_first_kilobyte_tells_the_kind(body, content_type, kind):
    assert kind_of(body[:1024], content_type) is kind
