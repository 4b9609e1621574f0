"""What the end of a request says about its site. No verdict is final: the next page that answers overturns it."""

from http import HTTPStatus

from msgspec.structs import replace

from squicrawl.model.outcome import Ending, Outcome
from squicrawl.model.pages import PageRecord
from squicrawl.model.plan import DAY
from squicrawl.model.reasons import HTTP_STATUSES, UNREACHABLE, Reason
from squicrawl.model.records import UrlRecord
from squicrawl.model.sites import SiteFacts, SiteRecord, SiteState
from squicrawl.model.urls import host_of, origin_of, path_of, twin_id
from squicrawl.policy.pages import GONE

PATIENCE = 7 * DAY  # a judgement: how long a site that has answered keeps its state, if its trouble may pass
_REFUSALS = frozenset((Reason.CHALLENGE, *map(Reason.of, (401, 402, 403, 451))))
_LASTING = UNREACHABLE | GONE | _REFUSALS | {Reason.FORBIDDEN}
_NO_ANSWER = range(Reason.NO_SUCH_HOST.code, Reason.REDIRECT.code)
# Failures of requests that the site did answer.
_ANSWERS = frozenset(
    (Reason.NOT_A_PAGE, Reason.TOO_LARGE, Reason.NOT_A_FEED, Reason.ITEM_DROPPED, Reason.CALLBACK_FAILED)
)
_NO_WAY_IN = frozenset((Reason.REDIRECT_LOOP, Reason.TOO_MANY_REDIRECTS, Reason.BAD_REDIRECT))


def is_home_page(record: UrlRecord, root: str) -> bool:
    """Whether a URL is the home page of the root or its `www.` twin, or that redirected to it."""
    urls = (record.url, *record.notes.get("via", ()))
    return any(url[-1] == "/" and path_of(url) == "/" and host_of(url).removeprefix("www.") == root for url in urls)


def judged(site: SiteRecord, outcome: Outcome, now: int) -> SiteRecord:
    """The site's record after one of its requests has ended."""
    record = outcome.record
    is_home = is_home_page(record, site.root)
    if site.state == SiteState.BLOCKED:
        return site
    if outcome.is_private:  # its URL is not to be shown, and a refusal may be of its login alone
        address = site.url or f"{origin_of(record.url)}/"
        return _answered(site, address, site_facts=None, is_home=False, now=now) if outcome.is_indexed else site
    if outcome.is_indexed or (outcome.ending is Ending.FAILED and outcome.reason in _ANSWERS):
        return _answered(site, record.url, outcome.site_facts, is_home, now)
    if outcome.ending is Ending.REDIRECTED:
        return _redirected(site, outcome, is_home, now)
    if outcome.reason and outcome.ending is Ending.POSTPONED and site.url and site.last_seen:
        # Its robots.txt keeps failing, and so would every page of that origin.
        shares_origin = origin_of(site.url) == origin_of(record.url)
        return _troubled(site, site.url if shares_origin else record.url, outcome.reason, is_home, now)
    if outcome.reason and outcome.ending in (Ending.FAILED, Ending.SKIPPED):
        return _troubled(site, record.url, outcome.reason, is_home, now)
    return site


def described(site: SiteRecord, page: PageRecord) -> SiteRecord:
    """A site is described by the record of the page at its `url`. Others only supply a missing feed or language."""
    if page.is_private or site.url is None:
        return site
    if site.state == SiteState.MOVED:
        return replace(site, title=None, description=None, feed=None, language=None)
    if page.url != site.url and page.id != twin_id(site.url):
        return replace(site, feed=site.feed or page.feed, language=site.language or page.language)
    if page.is_redirect and not page.may_keep_text and site.id in page.links.values():
        return site  # where it leads will describe the site
    if page.title != site.title:  # the site may have changed hands, so what its other pages said no longer counts
        site = replace(site, feed=None, language=None)
    feed = page.feed or site.feed
    language = page.language or site.language
    return replace(site, title=page.title, description=page.description, feed=feed, language=language)


def _redirected(site: SiteRecord, outcome: Outcome, is_home: bool, now: int) -> SiteRecord:
    url = outcome.record.url
    target = next(iter(outcome.targets or ()), None)
    if target is None:  # it leads to a place that is blocked
        return site
    if target.site == site.id:
        has_moved_back = site.moved_to and is_home and path_of(target.url) != "/"
        return replace(site, state=SiteState.ALIVE, moved_to=None) if has_moved_back else site
    if is_home:
        return replace(site, state=SiteState.MOVED, url=url, moved_to=target.site, last_seen=now, template=None)
    return _answered(site, site.url or url, None, is_home, now)  # as a link shortener does


def _answered(site: SiteRecord, url: str, site_facts: SiteFacts | None, is_home: bool, now: int) -> SiteRecord:
    """A site's `url` is its home page or, until that is seen, the first page that answers."""
    if site.state == SiteState.MOVED and not is_home:
        return replace(site, last_seen=now)
    after = _with_template(site, url, site_facts, is_home) if site_facts else site
    is_still_placeholder = (
        site.state == SiteState.PLACEHOLDER and after.template == site.template and not after.is_varied
    )
    return replace(
        after,
        state=SiteState.PLACEHOLDER if is_still_placeholder else SiteState.ALIVE,
        url=url if is_home or site.url is None else site.url,
        moved_to=None,
        last_seen=now,
    )


def _with_template(site: SiteRecord, url: str, site_facts: SiteFacts, is_home: bool) -> SiteRecord:
    """A site that shows two different pages is no placeholder, unless other sites show the second one too."""
    if site_facts.template == site.template:
        return site
    has_same_page_changed = site.url in (None, url) or site.state == SiteState.MOVED
    if has_same_page_changed or is_home:
        return replace(site, template=site_facts.template, is_varied=not has_same_page_changed)
    return replace(site, is_varied=site.is_varied or site_facts.sites_with_template < 2)


def _state_after(reason: Reason, is_home: bool) -> SiteState | None:
    """The state that a failure points to, if any."""
    if reason == Reason.FORBIDDEN:
        return SiteState.FORBIDDEN
    if reason in _REFUSALS or reason.code == HTTPStatus.TOO_MANY_REQUESTS:
        return SiteState.WALLED
    if reason.code in _NO_ANSWER or reason.code >= HTTPStatus.INTERNAL_SERVER_ERROR:
        return SiteState.DEAD
    is_missing = reason.code in HTTP_STATUSES or reason in _NO_WAY_IN
    return SiteState.DEAD if is_missing and is_home else None  # one missing page says nothing of its site


def _troubled(site: SiteRecord, url: str, reason: Reason, is_home: bool, now: int) -> SiteRecord:
    """A site that has answered before loses its state only to lasting trouble at its `url`, or after PATIENCE."""
    state = _state_after(reason, is_home)
    if state is None:
        return site
    if site.last_seen is None:
        is_telling = is_home or site.state == SiteState.UNTRIED
    else:
        is_its_address = url == site.url or (is_home and path_of(site.url or url) == "/")
        is_telling = (is_its_address and reason in _LASTING) or now - site.last_seen > PATIENCE
    return replace(site, state=state, moved_to=None) if is_telling else site
