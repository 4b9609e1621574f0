"""The files that items and responses are written to."""

import csv
import gzip
import io
import os
import resource
from contextlib import contextmanager
from types import SimpleNamespace

import pytest
from scrapy import Request
from scrapy.http import Response
from warcio import ArchiveIterator
from warcio.cli import main as warcio

from squicrawl.extensions.output import CsvExporter, LocalFeedStorage
from squicrawl.extensions.warc import WarcArchive
from squicrawl.model.errors import Problem
from squicrawl.model.reasons import Reason


def opened(path, mode="append", encoding="utf-8"):
    hooks = []
    storage = LocalFeedStorage(
        str(path),
        SimpleNamespace(before_commit=hooks, fail=hooks.append),
        {"format": path.suffix[1:], "mode": mode, "encoding": encoding},
    )
    return storage, storage.open(None), hooks[0]


def rows(text):
    return list(csv.reader(io.StringIO(text, newline="")))


@contextmanager
def files_limited_to(size):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def test_a_commit_adds_all_of_its_lines_or_none(tmp_path):
    storage, file, before_commit = opened(path := tmp_path / "new/items.jsonl", "overwrite")
    file.write(b"{}\n")
    before_commit()
    file.write(b'{"a": 1}\n' * 5)
    with files_limited_to(20), pytest.raises(Problem, match=r"cannot write .*items\.jsonl: File too large"):
        before_commit()
    storage.store(file)
    with pytest.raises(Problem):
        before_commit()
    assert path.read_bytes() == b"{}\n"


@pytest.mark.parametrize(
    ("name", "left", "mended"),
    [
        ("a.jsonl", b'{}\n{"a": "\xc3', b"{}\n"),
        ("a.jsonl", b'{"a', b""),
        ("a.jsonl", b'{}\n{"a": 1}', b'{}\n{"a": 1}\n'),
        ("a.csv", b"a,b\r\n1,2\r\n3,", b"a,b\r\n1,2\r\n"),
        ("a.csv", b"a,b\n1,2", b"a,b\n1,2\n"),
        ("a.xml", b"<a/>", b"<a/>"),
    ],
)
def test_appending_begins_on_a_new_line(tmp_path, name, left, mended):
    (tmp_path / name).write_bytes(left)
    storage, file, _ = opened(tmp_path / name)
    storage.store(file)
    assert (tmp_path / name).read_bytes() == mended


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_csv_gains_a_column_for_each_new_field_across_runs(tmp_path, encoding):
    path = tmp_path / "dishes.csv"
    for items in ([{"url": "a"}, {"dish": "two\nlines"}], [{"dish": "=1", "url": "b"}, {"price": {"€": 1}}]):
        storage, file, before_commit = opened(path, encoding=encoding)
        exporter = CsvExporter(file, encoding=encoding)
        for item in items:
            exporter.export_item(item)
            before_commit()
            assert len(set(map(len, rows(path.read_text(encoding))))) == 1
        exporter.finish_exporting()
        storage.store(file)
    assert rows(path.read_text(encoding)) == [
        ["url", "dish", "price"],
        ["a", "", ""],
        ["", "two\nlines", ""],
        ["b", "'=1", ""],
        ["", "", '{"€": 1}'],
    ]


def test_csv_saved_by_a_spreadsheet_keeps_its_first_column(tmp_path):
    (path := tmp_path / "dishes.csv").write_text("url,dish\r\na,soup\r\n", "utf-8-sig")
    storage, file, _ = opened(path)
    exporter = CsvExporter(file)
    exporter.export_item({"url": "b"})
    exporter.finish_exporting()
    storage.store(file)
    assert rows(path.read_text("utf-8-sig")) == [["url", "dish"], ["a", "soup"], ["b", ""]]


@pytest.mark.parametrize(
    ("fields", "text"), [(None, "url,dish\r\na,\r\n,soup\r\n"), (["dish"], 'dish\r\n""\r\nsoup\r\n')]
)
def test_csv_for_a_stream(fields, text):
    exporter = CsvExporter(stream := io.BytesIO(), fields_to_export=fields)
    exporter.export_item({"url": "a"})
    exporter.export_item({"dish": "soup"})
    exporter.finish_exporting()
    assert stream.getvalue().decode() == text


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
    assert set(archived(tmp_path)) == {b"saved", b"live"} and len(list(tmp_path.iterdir())) == 2
