import gzip
import io
import tarfile

import pytest

from squicrawl.extract.sniffing import Kind, kind_of


def tar_of(content):
    archive, member = io.BytesIO(), tarfile.TarInfo("a.xml")
    member.size = len(content)
    with tarfile.open(fileobj=archive, mode="w") as tar:
        tar.addfile(member, io.BytesIO(content))
    return archive.getvalue()


@pytest.mark.parametrize(
    ("body", "content_type", "kind"),
    [
        (b"<!doctype html><html><p>An <rss> element", "application/octet-stream", Kind.PAGE),
        (b"Just words", "text/html", Kind.PAGE),
        (b"<p>No type", "", Kind.PAGE),
        (b"Use <b> for bold", "text/plain", Kind.PLAIN_TEXT),
        (b'\xef\xbb\xbf\n<?xml version="1.0"?><!-- <html> --><rdf:RDF>', "text/html", Kind.XML_FEED),
        ("<feed>".encode("utf-16"), "text/plain", Kind.XML_FEED),
        (b'{"version": "https:\\/\\/jsonfeed.org\\/version\\/1"', "text/html", Kind.JSON_FEED),
        (b'{"items": [{"content_html": "', "application/json", Kind.JSON_FEED),
        (b'{"description": "', "application/feed+json", Kind.JSON_FEED),
        (b'{"items": [{"x": 1}', "application/json", Kind.OTHER),
        (b"<urlset>", "", Kind.SITEMAP),
        (b"<sitemapindex>", "image/png", Kind.SITEMAP_INDEX),
        (b"https://a.test/\nhttps://a.test/b", "text/plain", Kind.TEXT_SITEMAP),
        (b'<body><outline xmlUrl="x">', "text/html", Kind.OPML),
        (b'<?xml version="1.0"?><!--' + b"licence " * 200, "text/html", Kind.UNDECIDED),
        (b'<?xml version="1.0"?><svg>', "text/xml", Kind.OTHER),
        (gzip.compress(b"<urlset>", mtime=0), "application/gzip", Kind.GZIP),
        (tar_of(b"<rss>"), "application/gzip", Kind.OTHER),
    ],
    ids=lambda value: value.name if isinstance(value, Kind) else "",
)
def test_the_first_kilobyte_tells_the_kind(body, content_type, kind):
    assert kind_of(body[:1024], content_type) is kind
