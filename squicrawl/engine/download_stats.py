"""The stats that Scrapy's DownloaderStats middleware keeps, without the cost of a middleware."""

from scrapy.crawler import Crawler
from scrapy.http import Request, Response


class DownloadStats:
    """`Transfers` tells it of each request that goes to a handler, and of what came back."""

    def __init__(self, crawler: Crawler) -> None:
        self._add = crawler.stats.inc_value

    def count_request(self, request: Request) -> None:
        self._add("downloader/request_count")
        self._add(f"downloader/request_method_count/{request.method}")
        self._add("downloader/request_bytes", len(request.url) + len(request.body))

    def count_response(self, response: Response) -> None:
        self._add("downloader/response_count")
        self._add(f"downloader/response_status_count/{response.status}")
        self._add("downloader/response_bytes", len(response.body))

    def count_error(self, error: Exception) -> None:
        self._add("downloader/exception_count")
        self._add(f"downloader/exception_type_count/{type(error).__module__}.{type(error).__name__}")
