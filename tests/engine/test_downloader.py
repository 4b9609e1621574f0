"""Download handlers, slots, signals and stats, as a user of Scrapy knows them."""

from itertools import pairwise

from scrapy import signals
from scrapy.exceptions import CloseSpider
from scrapy.http import HtmlResponse
from twisted.internet.defer import succeed

from squicrawl.engine.downloader import Downloader
from squicrawl.extract.reader import Reader
from tests.engine.parts import HOME, WEB, downloading_with
from tests.graph import LATENCY, Simulation
from tests.loopback import page, robots


def gaps(hits):
    return [later.time - earlier.time for earlier, later in pairwise(hits)]


def test_a_users_handler_gets_our_robots_txt_and_delays(simulate, clock):
    times = {}

    class Handler:
        lazy = True

        async def download_request(self, request):
            times[request.url] = clock.now
            assert request.headers["User-Agent"].startswith(b"squicrawl/")
            reply = robots("Disallow: /b") if "robots" in request.url else page("/a", "/b")
            return HtmlResponse(request.url, body=reply.body.encode(), headers={"Content-Type": reply.type})

        async def close(self):
            pass

    crawl = simulate({}, settings={"DOWNLOAD_HANDLERS": {"http": Handler}, "DOWNLOAD_DELAY": 3, "DNSCACHE_SIZE": 5})
    assert not crawl.hits
    assert list(times) == [HOME + "robots.txt", HOME, HOME + "a"]
    assert times[HOME + "a"] - 3 >= times[HOME] >= times[HOME + "robots.txt"] + 3


def test_download_slots_give_one_host_its_own_delay(simulate):
    routes = dict.fromkeys(("start.test", "slow.test"), page("/a", "/b", "http://slow.test/"))
    crawl = simulate(routes, settings={"DOWNLOAD_DELAY": 1, "DOWNLOAD_SLOTS": '{"slow.test": {"delay": 4}}'})
    assert min(gaps(crawl.requests_to("slow.test"))) >= 4 > 2 > max(gaps(crawl.requests_to("start.test")))


def test_download_signals_and_stats(clock, tmp_path):
    crawl, heard = Simulation(WEB, clock, str(tmp_path / "db"), seed=HOME), []
    names = ["request_reached_downloader", "response_downloaded", "request_left_downloader"]
    sent = [getattr(signals, name) for name in names]
    for each in sent:
        crawl.crawler.signals.connect(lambda signal: heard.append(signal), each, weak=False)
    stats = crawl.run().crawler.stats.get_stats()
    assert heard == sent * 4
    assert stats["downloader/request_count"] == stats["downloader/response_count"] == 4
    assert stats["downloader/response_status_count/200"] == 3
    assert stats["downloader/response_status_count/404"] == 1


def test_scrapys_core_stats_are_kept(simulate):
    stats = simulate(WEB).crawler.stats.get_stats()
    assert stats["item_scraped_count"] == 3
    assert stats["response_received_count"] == 3
    assert stats["finish_reason"] == "finished"


def test_a_subclass_of_the_downloader_sees_each_scheduled_request(simulate):
    fetched = []

    class Mine(Downloader):
        def fetch(self, request):
            fetched.append(request.url)
            return super().fetch(request)

    crawl = simulate(WEB, settings={"DOWNLOADER": Mine})
    assert fetched == [HOME, HOME + "a", HOME + "b"]
    assert len(crawl.items) == 3


def test_a_subclass_of_the_downloader_may_answer_by_itself(simulate):
    class Mine(Downloader):
        def fetch(self, request):
            return succeed(HtmlResponse(request.url, body=b"<title>Mine</title>", request=request))

    crawl = simulate(WEB, settings={"DOWNLOADER": Mine})
    assert [item["title"] for item in crawl.items] == ["Mine"]


def test_requests_start_in_small_batches_while_pages_are_being_read(simulate, monkeypatch):
    monkeypatch.setattr(Reader, "is_busy", True)
    batch_sizes = []

    class Watched(Downloader):
        def expect(self, request, attempt):
            super().expect(request, attempt)
            batch_sizes.append(len(self._scheduled))

    seeds = [f"http://s{number}.test/" for number in range(50)]
    settings = {"DOWNLOADER": Watched, "CONCURRENT_REQUESTS": 100, "ROBOTSTXT_OBEY": False}
    crawl = simulate({}, settings=settings, seed=" ".join(seeds))
    assert max(batch_sizes) == 16
    assert len(crawl.hits) == 50
    assert max(gaps(crawl.hits)) < LATENCY  # no batch waits for an earlier one's answers


def test_a_scheme_whose_handler_is_turned_off_is_not_fetched(simulate):
    crawl = simulate(WEB, settings={"DOWNLOAD_HANDLERS": {"http": None}})
    assert not crawl.hits


def test_a_middleware_may_close_the_spider_during_a_request_for_robots_txt(simulate):
    def process_request(request):
        raise CloseSpider("enough")

    crawl = simulate(WEB, settings=downloading_with(process_request=process_request))
    assert crawl.crawler.stats.get_value("finish_reason") == "enough"
