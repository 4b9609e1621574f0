"""Scrapy's manager of downloader middlewares, less two costs that it would add to every request."""

from typing import Any

from scrapy.core.downloader.middleware import DownloaderMiddlewareManager
from scrapy.downloadermiddlewares.httpauth import HttpAuthMiddleware
from scrapy.http import Request, Response

from squicrawl.engine.logins import LOGIN_META


class DownloaderMiddlewares(DownloaderMiddlewareManager):
    """`Downloader` passes each request through it."""

    def _add_middleware(self, mw: Any) -> None:
        if type(mw) is HttpAuthMiddleware:
            self.methods["process_request"].append(_only_with_login(mw))
        else:
            super()._add_middleware(mw)

    def _count_response_size(self, response: Response, request: Request) -> None:
        """Only Scrapy's own downloader needs this count. Ours has `ByteBudget`."""


def _only_with_login(middleware: HttpAuthMiddleware) -> Any:
    """Its `process_request`, which parses each URL before it finds that there is no login to add."""

    def process_request(request: Request) -> Request | Response | None:
        if middleware._auth or not LOGIN_META.isdisjoint(request.meta):
            return middleware.process_request(request)
        return None

    return process_request
