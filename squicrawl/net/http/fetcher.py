"""Fetch one reply, and decide whose fault it is if that fails."""

import asyncio
import time
from dataclasses import dataclass

from squicrawl.model.reasons import Reason
from squicrawl.net.failures import Failure, Postponed
from squicrawl.net.http.client import Client
from squicrawl.net.http.errors import EXHAUSTED, TransferError
from squicrawl.net.http.reply import Reply
from squicrawl.net.http.requests import RequestEncoder
from squicrawl.net.http.workarounds import Workarounds
from squicrawl.net.outage import OutageWatch
from squicrawl.net.routing.router import Router
from squicrawl.net.routing.routes import Route
from squicrawl.net.settings import NetworkSettings

_EXHAUSTION_PAUSE = 0.5  # seconds, for other requests to give their sockets back
_NOT_CONNECTED = (Reason.REFUSED, Reason.NO_ROUTE, Reason.CANNOT_CONNECT)
_TLS_TROUBLE = (Reason.BAD_CERTIFICATE, Reason.TLS_FAILED)
_REFUSES_US = "refuses us; check the user name and password"


@dataclass(frozen=True, slots=True)
class HttpFetcher:
    """`Network` hands it each routed request. It raises Failure for the site's doing, and Postponed for ours."""

    settings: NetworkSettings
    encoder: RequestEncoder
    client: Client
    workarounds: Workarounds
    router: Router
    watch: OutageWatch

    async def fetch(self, route: Route, path: str, reply: Reply) -> None:
        """Fills in `reply`. If only part of the body came, that is kept, and `reply.flaw` says why."""
        began = time.monotonic()
        error = await self._transfer(route, path, reply)
        if error and not error.was_sent and await self._try_workaround(route, error):
            route = await self.router.route(reply.request, route.origin)
            error = await self._transfer(route, path, reply)
        reply.request.meta["download_latency"] = (reply.answered_at or time.monotonic()) - began
        if route.proxy and reply.status == 407:
            self.watch.give_up_on_proxy(route.proxy, _REFUSES_US)
        if not error:
            self.watch.note_answer(route)
            return
        if error.reason is Reason.TIMEOUT:
            self.workarounds.avoid_kept_connections(route)
        await self._raise_if_our_fault(error, route, reply, began)
        self._blame_site(error, route, reply)

    async def _transfer(self, route: Route, path: str, reply: Reply) -> TransferError | None:
        request = reply.request
        headers = self.encoder.headers(request)
        options = self.encoder.options(request, is_proxied=bool(route.proxy))
        options.update(self.workarounds.options_for(route))
        try:
            await self.client.perform(route, path, headers, self.settings.timeout_for(request.meta), options, reply)
        except TransferError as error:
            if reply.is_stopped or _has_ended_with_connection(reply, error):
                return None
            return error.with_traceback(None)  # its frames would keep the request alive
        return None

    async def _try_workaround(self, route: Route, error: TransferError) -> bool:
        """For a request that could not be sent. Returns whether it is worth sending again at once."""
        if error.reason is Reason.BAD_CERTIFICATE and error.lacks_issuer:
            try:
                return await self.workarounds.complete_chain(route)
            except TransferError:
                raise Failure(Reason.CANNOT_CONNECT) from None
        if error.reason in _NOT_CONNECTED and not error.is_exhaustion:
            return await self.router.add_ipv6(route)
        return False

    async def _raise_if_our_fault(self, error: TransferError, route: Route, reply: Reply, began: float) -> None:
        if error.is_exhaustion or (reply.disk_error and reply.disk_error.errno in EXHAUSTED):
            await asyncio.sleep(_EXHAUSTION_PAUSE)
            raise Postponed
        if reply.disk_error:
            self.watch.give_up(f"cannot keep a large download in the temporary folder: {reply.disk_error.strerror}")
        if error.is_bad_trust_store:
            self.watch.give_up(f"cannot read the trusted certificates: {error}")
        if route.proxy and error.is_refusal_by_proxy:
            self.watch.give_up_on_proxy(route.proxy, _REFUSES_US)
        if route.proxy and route.proxy.scheme == "https" and error.reason in _TLS_TROUBLE and not error.tunnel_status:
            self.watch.give_up_on_proxy(route.proxy, f"cannot be used: {error.reason}")
        await self.watch.check_transfer(route, error.reason, began)

    def _blame_site(self, error: TransferError, route: Route, reply: Reply) -> None:
        if self.workarounds.change_protocol(route, error) and not reply.size:
            raise Failure(Reason.RESET)  # so that it is tried again
        if not reply.status or (error.reason is Reason.BAD_RESPONSE and not reply.size):
            raise Failure(error.reason)
        reply.flaw = Reason.TIMEOUT if error.reason is Reason.TIMEOUT else Reason.INCOMPLETE


def _has_ended_with_connection(reply: Reply, error: TransferError) -> bool:
    """A body with no stated length is whole when the server closes, even with no TLS close_notify."""
    is_framed = b"Content-Length" in reply.headers or b"Transfer-Encoding" in reply.headers
    return bool(reply.status) and error.is_abrupt_close and not is_framed and reply.protocol != "HTTP/2"
