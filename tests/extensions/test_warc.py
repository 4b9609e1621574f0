import gzip
import io
import os

import pytest
from scrapy import Request
from scrapy.http import Response
from warcio import ArchiveIterator
from warcio.cli import main as warcio

from squicrawl.extensions.warc import WarcArchive
from squicrawl.model.reasons import Reason
from squicrawl.net.http.bodies import BodyLimits
from squicrawl.net.http.reply import Reply


def archive_page(archive, name, **response):
    url = f"http://ann:hush@a.test/{name}"
    request = Request(url, headers={"Cookie": "hush", "Authorization": "hush", "X-Api-Key": "hush", "Accept": "*/*"})
    headers = {"Set-Cookie": "hush", "Transfer-Encoding": "chunked", "Content-Length": "999", "X-Name": "é"}
    archive.response_downloaded(Response(url, headers=headers, body=name.encode(), **response), request)


def archived(folder):
    """Each response's body and record, from files that `warcio check` passes."""
    with pytest.raises(SystemExit, match="0"):
        warcio(["check", *map(str, folder.glob("*.gz"))])
    records = (record for path in folder.glob("*.gz") for record in ArchiveIterator(io.BytesIO(path.read_bytes())))
    return {record.content_stream().read(): record for record in records if record.rec_type == "response"}


def test_warc_files_rotate_and_hold_no_secrets(tmp_path):
    archive = WarcArchive(tmp_path, file_size=100)
    for name, flags in (("whole", []), ("cut", [Reason.TOO_LARGE])):
        archive_page(archive, name, flags=flags)
        archive.save()
    archive.close()
    records = archived(tmp_path)
    assert dict(records[b"whole"].http_headers.headers) == {"X-Name": "%C3%A9", "Content-Length": "5"}
    assert [records[body].rec_headers["WARC-Truncated"] for body in (b"whole", b"cut")] == [None, "length"]
    assert [b"hush" in gzip.decompress(path.read_bytes()) for path in tmp_path.iterdir()] == [False, False]


def test_a_killed_runs_warc_file_is_mended_and_a_live_ones_is_left(tmp_path):
    live, killed = WarcArchive(tmp_path), WarcArchive(tmp_path)
    archive_page(killed, "saved")
    killed.save()
    with next(tmp_path.glob("*.gz")).open("ab") as file:
        file.write(gzip.compress(b"WARC/1.1\r\n" * 99)[:25])
    os.close(killed._file._marker)
    archive_page(live, "live")
    WarcArchive(tmp_path)
    live.close()
    assert set(archived(tmp_path)) == {b"saved", b"live"}
    assert len(list(tmp_path.iterdir())) == 2


def test_a_page_that_is_not_modified_is_a_revisit_of_its_last_capture(tmp_path):
    archive = WarcArchive(tmp_path)
    archive_page(archive, "same", status=304)
    archive.close()
    assert archived(tmp_path) == {}
    records = ArchiveIterator(io.BytesIO(next(tmp_path.iterdir()).read_bytes()))
    (revisit,) = (record for record in records if record.rec_type == "revisit")
    assert revisit.rec_headers["WARC-Profile"].endswith("/server-not-modified")
    assert revisit.rec_headers["WARC-Refers-To-Target-URI"] == "http://a.test/same"
    assert revisit.http_headers is None


def test_a_gzipped_sitemap_is_kept_as_it_was_served(tmp_path):
    sitemap = b'<?xml version="1.0"?><urlset/>'
    served = gzip.compress(sitemap)
    reply = Reply(Request("http://a.test/sitemap.xml.gz"), BodyLimits(9000, 9000), address="127.0.0.1")
    for line in (b"HTTP/1.1 200 OK", b"Content-Type: application/gzip", b"\n"):
        reply.on_header(line)
    reply.on_body(served)
    response = reply.to_response()
    archive = WarcArchive(tmp_path)
    archive.response_downloaded(response, reply.request)
    archive.close()
    assert response.body == sitemap
    assert list(archived(tmp_path)) == [served]
