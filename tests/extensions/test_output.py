"""The files that `crawl -o` and `-O` write."""

import csv
import io
import resource
from contextlib import contextmanager
from types import SimpleNamespace

import pytest

from squicrawl.extensions.output import CsvExporter, LocalFeedStorage
from squicrawl.model.errors import Problem
from squicrawl.model.runs import Opening

RESUMED = SimpleNamespace(run=SimpleNamespace(opening=Opening.RESUMED))


def opened(path, mode="append", encoding="utf-8"):
    hooks = []
    storage = LocalFeedStorage(
        str(path),
        SimpleNamespace(before_commit=hooks, fail=hooks.append, context=RESUMED),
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
        ("a.jsonl", b'\xef\xbb\xbf\r\n{}\r\n{"a": 1}', b'\xef\xbb\xbf\r\n{}\r\n{"a": 1}\n'),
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


def append_csv(path, item, **options):
    storage, file, before_commit = opened(path)
    exporter = CsvExporter(file, **options)
    exporter.export_item(item)
    exporter.finish_exporting()
    try:
        before_commit()
    finally:
        storage.store(file)


@pytest.mark.parametrize(
    ("saved", "added"),
    [
        ("url,dish\r\na,soup", "\r\nb,pie\r\n"),
        ("url,dish\r\na", "\r\nb,pie\r\n"),
        ('url,dish\r\na,"so', '"\r\nb,pie\r\n'),
        ('url,dish\na,5" tart', "\nb,pie\n"),
        ("url,dish", "\r\nb,pie\r\n"),
        ("url;dish\r\na;soup, hot\r\n", "b;pie\r\n"),
        ("url,dish,\na,soup,\n", "b,pie,\n"),
        ("url\tdish\ra\tsoup\r\r", "b\tpie\r"),
        ('\ufeff"Dish",notes, URL\nsoup,"x\ny",a\n', "pie,,b\n"),
    ],
)
@pytest.mark.parametrize("fields", [None, ["url", "dish"]])
def test_rows_are_added_in_the_form_of_the_file(tmp_path, saved, added, fields):
    path = tmp_path / "dishes.csv"
    path.write_bytes(saved.encode())
    append_csv(path, {"url": "b", "dish": "pie"}, fields_to_export=fields)
    assert path.read_bytes().decode() == saved + added


def test_a_file_that_gains_a_column_keeps_its_form(tmp_path):
    path = tmp_path / "dishes.csv"
    path.write_bytes("\ufeffURL;notes\na;1,5".encode())
    append_csv(path, {"url": "b", "dish": "pie"})
    assert path.read_bytes().decode() == "\ufeffURL;notes;dish\na;1,5;\nb;;pie\n"


@pytest.mark.parametrize(
    ("saved", "cause"),
    [
        (b"My dishes\nurl,dish\n", "line 2 has more columns"),
        (b"My dishes,\nurl,dish\n", "not a heading"),
        (b"sep=;\nurl;dish\n", "not a heading"),
        (b"\nurl,dish\n", "not a heading"),
        (b"http://a.test/,soup\n", "not a heading"),
        ("url,dish\na,crème".encode("cp1252"), "not in utf-8"),
        ("url,dish\n".encode("utf-16"), "not in utf-8"),
    ],
)
def test_a_table_that_cannot_be_added_to_is_refused_untouched(tmp_path, saved, cause):
    path = tmp_path / "dishes.csv"
    path.write_bytes(saved)
    with pytest.raises(Problem, match=cause):
        append_csv(path, {"url": "b", "price": 1})
    assert path.read_bytes() == saved


@pytest.mark.parametrize(
    ("name", "saved", "cause"),
    [
        ("a.json", b"[{}]", "valid JSON"),
        ("a.xml", b"<items/>", "valid XML"),
        ("a.jsonl", b'{\n "a": 1\n}', "one JSON object to a line"),
        ("a.jsonl", b"[{}]", "one JSON object to a line"),
        ("a.jsonl", b"{}\r{}\r", "one JSON object to a line"),
        ("a.jsonl", '{}\n{"a": "é"}'.encode("cp1252"), "not in utf-8"),
        ("a.jsonl", "{}\n".encode("utf-16"), "not in utf-8"),
    ],
)
def test_another_file_that_cannot_be_added_to_is_refused_untouched(tmp_path, name, saved, cause):
    path = tmp_path / name
    path.write_bytes(saved)
    storage, file, before_commit = opened(path)
    file.write(b"{}\n")
    with pytest.raises(Problem, match=cause):
        before_commit()
    storage.store(file)
    assert path.read_bytes() == saved


def test_a_resumed_run_that_replaces_its_file_says_where_the_earlier_items_are(tmp_path, caplog):
    path = tmp_path / "a.jsonl"
    path.write_text("{}")
    storage, file, _ = opened(path, "overwrite")
    storage.store(file)
    assert "`export pages` has those of earlier runs" in caplog.text


def test_a_file_that_is_only_to_be_created_must_not_exist(tmp_path):
    path = tmp_path / "a.jsonl"
    path.write_text("{}")
    _, _, before_commit = opened(path, "create")
    with pytest.raises(Problem, match="exists; with FEED_MODE='create'"):
        before_commit()


@pytest.mark.parametrize(
    ("fields", "text"), [(None, "url,dish\r\na,\r\n,soup\r\n"), (["dish"], 'dish\r\n""\r\nsoup\r\n')]
)
def test_csv_for_a_stream(fields, text):
    exporter = CsvExporter(stream := io.BytesIO(), fields_to_export=fields)
    exporter.export_item({"url": "a"})
    exporter.export_item({"dish": "soup"})
    exporter.finish_exporting()
    assert stream.getvalue().decode() == text
