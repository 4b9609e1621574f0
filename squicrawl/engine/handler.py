"""Our download handler, which is the default one, and what it takes to use another in its place."""

from scrapy import exceptions
from scrapy.core.downloader.handlers.base import BaseDownloadHandler
from scrapy.crawler import Crawler
from scrapy.http import Request, Response
from scrapy.settings import BaseSettings

from squicrawl.engine.run import run_of
from squicrawl.model.reasons import NOT_SENT, Reason
from squicrawl.net.failures import Failure

_REASONS: dict[type[BaseException], Reason] = {
    exceptions.DownloadTimeoutError: Reason.TIMEOUT,
    exceptions.CannotResolveHostError: Reason.DNS_FAILED,
    exceptions.DownloadConnectionRefusedError: Reason.REFUSED,
    exceptions.DownloadFailedError: Reason.RESET,
    exceptions.ResponseDataLossError: Reason.RESET,
    exceptions.IgnoreRequest: Reason.IGNORED,
    TimeoutError: Reason.TIMEOUT,
    ConnectionError: Reason.RESET,
}
# What Scrapy's own handlers raise for these. For any other failure to download they raise DownloadFailedError.
_ERRORS: dict[Reason, type[Exception]] = {
    Reason.TIMEOUT: exceptions.DownloadTimeoutError,
    Reason.NO_SUCH_HOST: exceptions.CannotResolveHostError,
    Reason.DNS_FAILED: exceptions.CannotResolveHostError,
    Reason.REFUSED: exceptions.DownloadConnectionRefusedError,
    Reason.CANNOT_CONNECT: exceptions.DownloadConnectionRefusedError,
    **dict.fromkeys(NOT_SENT, exceptions.IgnoreRequest),
}


class HttpHandler(BaseDownloadHandler):
    """Downloads with the run's Network, which has checked the address."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._network = run_of(crawler).network

    async def download_request(self, request: Request) -> Response:
        return await self._network.download(request)


def fit_for_another_handler(request: Request, settings: BaseSettings, user_agent: str) -> None:
    """Put the default headers and the timeout into the request. Only our own handler reads them from the settings."""
    headers = {"User-Agent": user_agent, **settings.getdict("DEFAULT_REQUEST_HEADERS")}
    for name, value in headers.items():
        request.headers.setdefault(name, value)
    if timeout := settings.getfloat("DOWNLOAD_TIMEOUT"):
        request.meta.setdefault("download_timeout", timeout)


def as_scrapy_error(failure: Failure) -> Exception:
    """The exception that the user's errbacks and middlewares check for."""
    error_class = _ERRORS.get(failure.reason, exceptions.DownloadFailedError)
    error = error_class(failure.reason.value)
    error.__cause__ = failure
    return error


def reason_of(error: BaseException) -> Reason:
    """Why a download failed, whichever handler or middleware raised."""
    if isinstance(error, Failure):
        return error.reason
    if isinstance(error.__cause__, Failure):
        return error.__cause__.reason
    return next((reason for kind, reason in _REASONS.items() if isinstance(error, kind)), Reason.DOWNLOAD_ERROR)
