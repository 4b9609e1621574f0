"""Follow redirects at once, for a request that someone awaits. A crawl's own redirects wait in the queue instead."""

from collections.abc import Awaitable, Callable

from scrapy.http import Request, Response

from squicrawl.model.reasons import Reason
from squicrawl.net.failures import Failure
from squicrawl.net.responses import redirect_of


async def follow_redirects(
    request: Request,
    download: Callable[[Request], Awaitable[Response]],
    next_request: Callable[[Request, Response, str], Request | None],
    max_redirects: int,
) -> Response:
    """`next_request` is given each redirect and its URL. If it returns None, that redirect is the result."""
    for _ in range(max_redirects + 1):
        response = await download(request)
        url = redirect_of(response)
        onward = next_request(request, response, url) if url else None
        if onward is None:
            return response
        request = onward
    raise Failure(Reason.TOO_MANY_REDIRECTS)
