"""Scrapy's `headers_received` and `bytes_received` signals."""

from functools import partial

from pydispatch import dispatcher
from scrapy import signals
from scrapy.crawler import Crawler
from scrapy.exceptions import StopDownload
from scrapy.http import Headers, Response

from squicrawl.net.http.reply import Reply

_ANY_SENDER_ID = id(dispatcher.Any)


def has_listeners(crawler: Crawler, *wanted: object) -> bool:
    """Far quicker than sending a signal that no one receives."""
    for sender_id in (id(crawler), _ANY_SENDER_ID):
        receivers = dispatcher.connections.get(sender_id)  # by signal
        if receivers and (dispatcher.Any in receivers or not receivers.keys().isdisjoint(wanted)):
            return True
    return False


class Listeners:
    """Sends the signals of one download, and remembers a handler's wish to stop it."""

    SIGNALS = (signals.headers_received, signals.bytes_received)

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._stop: StopDownload | None = None

    def __call__(self, reply: Reply, chunk: bytes | None) -> bool:
        """Tell of the headers if `chunk` is None, and else of that chunk. Returns whether to go on."""
        send = partial(self._crawler.signals.send_catch_log, request=reply.request, spider=self._crawler.spider)
        if chunk is None:
            stated_length = reply.headers.get(b"Content-Length", [b""])[-1]
            length = int(stated_length) if stated_length.isdigit() else None
            results = send(signals.headers_received, headers=Headers(reply.headers), body_length=length)
        else:
            results = send(signals.bytes_received, data=chunk)
        errors = (getattr(result, "value", None) for _, result in results)
        self._stop = next((error for error in errors if isinstance(error, StopDownload)), None)
        return self._stop is None

    def finish(self, response: Response) -> None:
        """Mark a response that a handler stopped, and raise if it asked for that."""
        if self._stop:
            response.flags.append("download_stopped")
            if self._stop.fail:
                self._stop.response = response
                raise self._stop
