import asyncio
from contextlib import closing

import psutil
import pytest
from scrapy.http import HtmlResponse

from squicrawl.extract import worker
from squicrawl.extract.document import document_of
from squicrawl.extract.html import Extras, read_html
from squicrawl.extract.reader import MAX_READ_IN_PLACE, Reader
from squicrawl.extract.source import PageSource
from tests.extract.generated import URL, read_in_worker

STORY = "The otters came back to the river in spring, and the whole village went down to watch them play."
PADDING = " " * MAX_READ_IN_PLACE
PAGE = f"<nav><a href=/ rel=nofollow>Menu</a></nav><p>{STORY} <a href=/more>More</a>{PADDING}"
COSTLY = "<p>" + "".join(f"<b id={n}>" for n in range(500)) + "<p>x" * 150_000


def with_reader(work):
    async def run():
        with closing(Reader(Extras.MAIN_TEXT)) as reader:
            return await work(reader)

    return asyncio.run(run())


def workers():
    children = (child for child in psutil.Process().children() if child.status() != psutil.STATUS_ZOMBIE)
    return [child for child in children if worker.__name__ in child.cmdline()]


def test_a_worker_gives_the_record_that_reading_in_place_does():
    (page,) = read_in_worker([PAGE])
    assert page == read_html(PageSource(PAGE, URL), Extras.MAIN_TEXT | Extras.VISIBLE_TEXT)
    assert page.links[0].url == "http://a.test/more"


def test_pages_larger_than_the_socket_each_get_their_own_record():
    pages = read_in_worker([f"<title>{n}</title><p>{'word ' * 500_000}" for n in range(4)])
    assert [page.title for page in pages] == ["0", "1", "2", "3"]


def test_a_page_too_costly_for_a_tree_gives_its_links_and_words_and_harms_no_other():
    before, costly, after = read_in_worker([PAGE, f"<nav><a href=/>Menu</a></nav>{COSTLY}", PAGE])
    assert costly.text.main.startswith("Menu\nx")
    assert costly.link_texts == ("Menu",)
    assert before.text.rest == after.text.rest == "Menu"


def test_a_killed_worker_is_replaced():
    async def work(reader):
        await reader.read_page(PageSource(PAGE, URL))
        (child,) = workers()
        child.kill()
        while child.status() != psutil.STATUS_ZOMBIE:  # with no turn of the loop, so the reader does not know yet
            pass
        return await reader.read_page(PageSource(PAGE, URL))

    assert with_reader(work).text.rest == "Menu"


def test_a_cancelled_reading_does_not_give_its_record_to_the_next():
    async def work(reader):
        first = asyncio.create_task(reader.read_page(PageSource(f"<title>First</title>{PADDING}", URL)))
        await asyncio.sleep(0)
        first.cancel()
        return await reader.read_page(PageSource(f"<title>Second</title>{PADDING}", URL))

    assert with_reader(work).title == "Second"


def test_a_response_is_read_once_and_no_worker_outlives_the_reader():
    response = HtmlResponse(URL, body=PAGE.encode())
    assert with_reader(lambda reader: reader.read(response)) is document_of(response)
    assert workers() == []


def test_a_mapped_file_does_not_count_against_a_workers_memory(tmp_path, monkeypatch):
    """As a system's locale archive is mapped into every process."""
    with (tmp_path / "archive").open("wb") as archive:
        archive.truncate(2 * worker.MAX_MEMORY)
    code = f"import mmap; file = open({archive.name!r}); mapped = mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ)"
    (tmp_path / "sitecustomize.py").write_text(code)
    monkeypatch.syspath_prepend(tmp_path)
    assert read_in_worker([PAGE + "<br>" * 100_000])[0].text.rest == "Menu"


def test_a_worker_that_cannot_start_is_an_error(monkeypatch):
    monkeypatch.setattr("sys.executable", "false")
    with pytest.raises(RuntimeError, match="does not start"):
        read_in_worker([PAGE])


@pytest.mark.parametrize("cores", [1, 2])
@pytest.mark.parametrize(
    ("extras", "paragraphs", "count"), [(Extras.NONE, 1, 0), (Extras.NONE, 20_000, 1), (Extras.MAIN_TEXT, 1, 1)]
)
def test_a_worker_is_only_for_main_text_or_a_page_of_many_tags(monkeypatch, cores, extras, paragraphs, count):
    async def run():
        with closing(Reader(extras)) as reader:
            await reader.read_page(PageSource(PAGE + "<p>x" * paragraphs, URL))
            return len(workers())

    monkeypatch.setattr("squicrawl.extract.reader._usable_cores", lambda: cores)
    assert asyncio.run(run()) == count


@pytest.mark.parametrize(("cores", "count"), [(2, 1), (8, 2)])
def test_a_backlog_takes_further_workers_while_there_are_spare_cores(monkeypatch, cores, count):
    async def work(reader):
        await asyncio.gather(*(reader.read_page(PageSource(PAGE, URL)) for _ in range(100)))
        return len(workers())

    monkeypatch.setattr("squicrawl.extract.reader._usable_cores", lambda: cores)
    assert with_reader(work) == count


def test_a_reader_is_behind_only_while_many_bytes_wait():
    async def work(reader):
        readings = asyncio.gather(*(reader.read_page(PageSource(b" " * 1_000_000, URL)) for _ in range(9)))
        await asyncio.sleep(0)
        was_behind = reader.is_behind
        await readings
        return was_behind, reader.is_behind

    assert with_reader(work) == (True, False)
