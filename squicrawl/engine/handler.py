"""Our download handler, which is the default one, and what it takes to use another in its place."""

from scrapy import exceptions
from scrapy.core.downloader.handlers.base import BaseDownloadHandler
from scrapy.crawler import Crawler
from scrapy.http import Request, Response
from scrapy.settings import BaseSettings

from squicrawl.engine.run import run_of
from squicrawl.model.reasons import Reason
from squicrawl.net.failures import Failure

_REASONS: dict[type[BaseException], Reason] = {
    exceptions.DownloadTimeoutError: Reason.TIMEOUT,
    exceptions.CannotResolveHostError: Reason.DNS_FAILED,
    exceptions.DownloadConnectionRefusedError: Reason.REFUSED,
    exceptions.DownloadFailedError: Reason.RESET,
    exceptions.ResponseDataLossError: Reason.RESET,
    TimeoutError: Reason.TIMEOUT,
    ConnectionError: Reason.RESET,
}


class HttpHandler(BaseDownloadHandler):
    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._network = run_of(crawler).network

    async def download_request(self, request: Request) -> Response:
        return await self._network.download(request)


def fit_for_another_handler(request: Request, settings: BaseSettings, user_agent: str) -> None:
    """Ours knows the settings. Another expects them in the request."""
    headers = {"User-Agent": user_agent, **settings.getdict("DEFAULT_REQUEST_HEADERS")}
    for name, value in headers.items():
        request.headers.setdefault(name, value)
    if timeout := settings.getfloat("DOWNLOAD_TIMEOUT"):
        request.meta.setdefault("download_timeout", timeout)


def reason_of(error: BaseException) -> Reason:
    """Why a download failed, whichever handler or middleware raised."""
    if isinstance(error, Failure):
        return error.reason
    return next((reason for kind, reason in _REASONS.items() if isinstance(error, kind)), Reason.DOWNLOAD_ERROR)
