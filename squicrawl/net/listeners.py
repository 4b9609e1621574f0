"""Scrapy's `headers_received` and `bytes_received` signals."""

from typing import Any

from pydispatch import dispatcher
from scrapy import signals
from scrapy.crawler import Crawler
from scrapy.exceptions import StopDownload
from scrapy.http import Headers, Response

from squicrawl.net.http.reply import Reply


def has_listeners(crawler: Crawler, *wanted: object) -> bool:
    """Far quicker than sending a signal that no one receives."""
    for sender in (crawler, dispatcher.Any):
        if not dispatcher.connections.get(id(sender), {}).keys().isdisjoint((*wanted, dispatcher.Any)):
            return True
    return False


class Listeners:
    """Sends the signals of one download, and remembers a handler's wish to stop it."""

    SIGNALS = (signals.headers_received, signals.bytes_received)

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._stop: StopDownload | None = None

    def __call__(self, reply: Reply, chunk: bytes | None) -> bool:
        arguments: dict[str, Any] = {"signal": signals.bytes_received, "data": chunk}
        if chunk is None:
            length = reply.header(b"Content-Length")
            arguments = {"signal": signals.headers_received, "headers": Headers(reply.headers)}
            arguments["body_length"] = int(length) if length.isdecimal() else None
        results = self._crawler.signals.send_catch_log(request=reply.request, spider=self._crawler.spider, **arguments)
        errors = (getattr(result, "value", None) for _, result in results)
        self._stop = next((error for error in errors if isinstance(error, StopDownload)), None)
        return self._stop is None

    def finish(self, response: Response) -> None:
        if self._stop:
            response.flags.append("download_stopped")
            if self._stop.fail:
                self._stop.response = response
                raise self._stop
