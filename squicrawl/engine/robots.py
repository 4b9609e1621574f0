"""Fetch robots.txt one request at a time, so that a redirect of it waits for its turn in the queue like any request."""

from collections.abc import Awaitable, Callable

from scrapy.exceptions import CloseSpider
from scrapy.http import Request, Response

from squicrawl.engine.handler import reason_of
from squicrawl.engine.run import Run
from squicrawl.engine.transfers import ROBOTS_FOR
from squicrawl.extract.robots import MAX_SIZE, lines_for
from squicrawl.frontier.frontier import Task
from squicrawl.model.reasons import NOT_SENT, TEMPORARY_FAILURES, Reason
from squicrawl.model.urls import origin_of
from squicrawl.net.failures import Postponed
from squicrawl.net.responses import flaw_of, redirect_of, wait_asked_by
from squicrawl.policy.manners import SERVER_ERROR, TOO_MANY_REQUESTS
from squicrawl.policy.merge import has_twin_to_try
from squicrawl.policy.robots import MAX_REDIRECTS, Robots, robots_of


class RobotsFetcher:
    """The scheduler and the downloader call `step` until the frontier's cache has a verdict for an origin."""

    def __init__(self, run: Run, download: Callable[[Request], Awaitable[Response]]) -> None:
        self._cache = run.frontier.robots
        self._manners = run.manners
        self._now = run.context.clock.now
        self._download = download

    async def step(self, origin: str, task: Task | None = None) -> Reason | None:
        """Make the next request for an origin's robots.txt, and note what came of it. Returns any trouble."""
        known = self._cache.get(origin)
        url = known.next_url or f"{origin}/robots.txt"
        meta = {"download_maxsize": MAX_SIZE, "verbatim_url": True, ROBOTS_FOR: task}
        trouble: Reason | None
        try:
            response = await self._download(Request(url, meta=meta))
        except (Postponed, CloseSpider):
            raise
        except Exception as error:
            trouble = reason_of(error)
            robots = self._after_failure(known, trouble, task)
        else:
            robots, trouble = self._after_response(known, response, task)
            if robots.lines is not None and known.next_url and url == f"{origin_of(url)}/robots.txt":
                # A redirect, as from http to https, has led to another origin's file, which need not be fetched again.
                self._cache.put(origin_of(url), robots)
        self._cache.put(origin, robots)
        if task and (known.tries or robots.tries):
            task.site.set_failures(robots.tries)
        return trouble

    def _after_response(self, known: Robots, response: Response, task: Task | None) -> tuple[Robots, Reason | None]:
        status = response.status
        flaw = flaw_of(response)
        if (onward := redirect_of(response)) and known.redirects < MAX_REDIRECTS:
            return known.redirected(onward), None
        if status >= SERVER_ERROR or status == TOO_MANY_REQUESTS:
            trouble = Reason.of(status)
            return known.put_off(trouble, wait_asked_by(response) or 0, self._now()), trouble
        if status < 300 and flaw not in (None, Reason.TOO_LARGE):  # half a file might allow too much
            trouble = Reason.RESET if response.body else Reason.BAD_RESPONSE
            return self._after_failure(known, trouble, task), trouble
        body = response.body if status < 300 else b""
        lines = lines_for(body, self._manners.agents, is_cut=flaw is Reason.TOO_LARGE)
        return robots_of(lines, self._now()), None

    def _after_failure(self, known: Robots, reason: Reason, task: Task | None) -> Robots:
        """An origin that has answered before is waited for. One that never has is given up after a few tries."""
        if known.next_url and reason in NOT_SENT:  # the refusal is of where robots.txt leads, not of the site
            reason = Reason.ROBOTS_OUT_OF_REACH
        is_final = reason in NOT_SENT or reason in (Reason.NO_SUCH_HOST, Reason.BAD_CERTIFICATE)
        is_worth_a_retry = reason in TEMPORARY_FAILURES and known.tries < self._manners.retries
        has_twin = task is not None and has_twin_to_try(task.record, reason)
        if is_final or not (known.has_answered or (is_worth_a_retry and not has_twin)):
            return known.given_up(reason, self._now())
        return known.put_off(reason, 0, self._now(), known.has_answered)
