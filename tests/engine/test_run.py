"""What a run writes beside the database keeps in step with its commits."""

import json

from warcio import ArchiveIterator

from squicrawl.model.runs import RunState
from tests.engine.parts import HOME, WEB, spider_with
from tests.loopback import page


def test_warc_files_hold_what_was_fetched_in_every_run(simulate, tmp_path):
    for _ in range(2):
        simulate(WEB, db=str(tmp_path / "db"), settings={"SQUICRAWL_WARC": str(tmp_path / "warc")}, max_pages=2)
    urls = []
    for path in (tmp_path / "warc").iterdir():
        with path.open("rb") as file:
            urls += [r.rec_headers["WARC-Target-URI"] for r in ArchiveIterator(file) if r.rec_type == "response"]
    assert sorted(urls) == [HOME, HOME + "a", HOME + "b", HOME + "robots.txt"]


def chain(hit):
    return hit.path != "/robots.txt" and int(hit.path[1:] or 0) < 40 and page(f"/{int(hit.path[1:] or 0) + 1}")


def test_items_are_in_the_file_before_their_pages_are_committed(simulate, tmp_path):
    path, short_of = tmp_path / "items.jsonl", []

    def compare(self, response):
        def check():
            short_of.append(self._run.frontier.transaction.counts["pages"] - len(list(map(json.loads, path.open()))))

        self._run.after_commit.append(check)

    settings = {"FEEDS": {str(path): {"format": "jsonl", "mode": "append"}}, "DOWNLOAD_DELAY": 0.1}
    crawl = simulate(chain, spider=spider_with(parse_start_url=compare), settings=settings)
    assert len(short_of) > 5
    assert max(short_of) == 0
    assert len(path.read_text().splitlines()) == len(crawl.pages())


def test_the_items_that_a_full_disk_lost_come_with_the_next_run(simulate, db, caplog):
    routes = {"start.test": page(*(f"/{n}" for n in range(60))), "start.test/0": page(wait=0.9)}
    seeds = f"{HOME} {HOME}0"
    first = simulate(
        routes,
        db=db,
        settings={"FEEDS": {"/dev/full": {"format": "jsonl", "mode": "append"}}, "CONCURRENT_REQUESTS_PER_DOMAIN": 4},
        seed=seeds,
    )
    assert str(first.failure) == "cannot write /dev/full: No space left on device"
    assert not any(record.exc_info for record in caplog.records)
    assert first.query("select state from runs") == [(RunState.FAILED,)]
    assert len(simulate(routes, db=db, seed=seeds).items) == 61
