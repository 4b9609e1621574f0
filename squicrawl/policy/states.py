"""What the end of a request says about its site. No verdict is final: the next page that answers overturns it."""

from http import HTTPStatus

from squicrawl.model.outcome import Ending, Outcome
from squicrawl.model.pages import PageRecord
from squicrawl.model.plan import DAY
from squicrawl.model.reasons import HTTP_STATUSES, UNREACHABLE, Reason
from squicrawl.model.records import UrlRecord
from squicrawl.model.sites import SiteRecord, SiteReport, SiteState
from squicrawl.model.urls import host_of, origin_of, path_of, twin_id
from squicrawl.policy.pages import GONE

PATIENCE = 7 * DAY  # with trouble that may pass, on a site that has answered before
_REFUSALS = frozenset((Reason.CHALLENGE, *map(Reason.of, (401, 402, 403, 451))))
_LASTING = UNREACHABLE | GONE | _REFUSALS | {Reason.FORBIDDEN}
_NO_ANSWER = range(Reason.NO_SUCH_HOST.code, Reason.REDIRECT.code)
# Failures of requests that the site did answer.
_ANSWERS = frozenset(
    (Reason.NOT_A_PAGE, Reason.TOO_LARGE, Reason.NOT_A_FEED, Reason.ITEM_DROPPED, Reason.CALLBACK_FAILED)
)
_NO_WAY_IN = frozenset((Reason.REDIRECT_LOOP, Reason.TOO_MANY_REDIRECTS, Reason.BAD_REDIRECT))


def is_front_door(record: UrlRecord, root: str) -> bool:
    """Whether a URL is the home page of the root or its `www.` twin, or that redirected to it."""
    urls = (record.url, *record.notes.get("via", ()))
    return any(url[-1] == "/" and path_of(url) == "/" and host_of(url).removeprefix("www.") == root for url in urls)


def judged(site: SiteRecord, outcome: Outcome, now: int) -> SiteRecord:
    record = outcome.record
    is_front = is_front_door(record, site.root)
    if site.state == SiteState.BLOCKED:
        return site
    if outcome.is_private:  # its URL is not to be shown, and a refusal may be of its login alone
        address = site.url or f"{origin_of(record.url)}/"
        return _answered(site, address, None, False, now) if outcome.is_indexed else site
    if outcome.is_indexed or (outcome.ending is Ending.FAILED and outcome.reason in _ANSWERS):
        return _answered(site, record.url, outcome.report, is_front, now)
    if outcome.ending is Ending.REDIRECTED:
        away = next((target.site for target in outcome.targets or () if target.site != site.id), None)
        if away is None:
            leads_in = is_front and any(path_of(target.url) != "/" for target in outcome.targets or ())
            return site._replace(state=SiteState.ALIVE, moved_to=None) if leads_in and site.moved_to else site
        if is_front:
            return site._replace(state=SiteState.MOVED, url=record.url, moved_to=away, last_seen=now, template=None)
        return _answered(site, site.url or record.url, None, is_front, now)
    if outcome.reason and outcome.ending is Ending.POSTPONED and site.url and site.last_seen:
        # Its robots.txt keeps failing, and so would every page of that origin.
        shares_origin = origin_of(site.url) == origin_of(record.url)
        return _troubled(site, site.url if shares_origin else record.url, outcome.reason, is_front, now)
    if outcome.reason and outcome.ending in (Ending.FAILED, Ending.SKIPPED):
        return _troubled(site, record.url, outcome.reason, is_front, now)
    return site


def described(site: SiteRecord, page: PageRecord) -> SiteRecord:
    """A site takes its description from the record of the page at its `url`. Other pages only fill two gaps."""
    if page.is_private or site.url is None:
        return site
    if site.state == SiteState.MOVED:
        return site._replace(title=None, description=None, feed=None, language=None)
    if page.url != site.url and page.id != twin_id(site.url):
        return site._replace(feed=site.feed or page.feed, language=site.language or page.language)
    if page.is_redirect and not page.may_keep_text and site.id in page.links.values():
        return site  # where it leads will describe the site
    if page.title != site.title:  # the site may have changed hands, so what its other pages said no longer counts
        site = site._replace(feed=None, language=None)
    feed = page.feed or site.feed
    language = page.language or site.language
    return site._replace(title=page.title, description=page.description, feed=feed, language=language)


def _answered(site: SiteRecord, url: str, report: SiteReport | None, is_front: bool, now: int) -> SiteRecord:
    """A site is described by its front door or, until that is seen, by the first page that answers."""
    if site.state == SiteState.MOVED and not is_front:
        return site._replace(last_seen=now)
    speaks_for_site = is_front or site.url in (None, url)
    template, is_varied = site.template, site.is_varied
    if report and report.template != template:
        if site.url in (None, url) or site.state == SiteState.MOVED:  # the page itself has changed
            template, is_varied = report.template, False
        elif speaks_for_site:
            template, is_varied = report.template, True
        else:
            is_varied |= report.copies < 2
    is_as_before = site.state == SiteState.PLACEHOLDER and template == site.template and not is_varied
    return site._replace(
        state=site.state if is_as_before else SiteState.ALIVE,
        url=url if speaks_for_site else site.url,
        moved_to=None,
        last_seen=now,
        template=template,
        is_varied=is_varied,
    )


def _troubled(site: SiteRecord, url: str, reason: Reason, is_front: bool, now: int) -> SiteRecord:
    if reason == Reason.FORBIDDEN:
        state = SiteState.FORBIDDEN
    elif reason in _REFUSALS or reason.code == HTTPStatus.TOO_MANY_REQUESTS:
        state = SiteState.WALLED
    elif reason.code in _NO_ANSWER or reason.code >= HTTPStatus.INTERNAL_SERVER_ERROR:
        state = SiteState.DEAD
    elif reason.code in HTTP_STATUSES or reason in _NO_WAY_IN:
        if not is_front:  # one missing page says nothing of its site
            return site
        state = SiteState.DEAD
    else:
        return site
    if site.last_seen is None:
        is_telling = is_front or site.state == SiteState.UNTRIED
    else:
        is_its_address = url == site.url or (is_front and path_of(site.url or url) == "/")
        is_telling = (is_its_address and reason in _LASTING) or now - site.last_seen > PATIENCE
    return site._replace(state=state, moved_to=None) if is_telling else site
