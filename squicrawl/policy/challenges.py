"""Pages that test whether the visitor is a person, in place of the page that was asked for. They count as failures."""

from squicrawl.extract.html import Html
from squicrawl.lists import read_list

# A page with more than this only has a challenge widget on it, or writes about one. Both are judgements.
MAX_LINKS = 5
MAX_WORDS = 150
_SIGNATURES = [signature.lower().encode() for signature in read_list("challenges")]
_MAX_MARKUP = 100_000


def is_challenge(page: Html, body: bytes) -> bool:
    """Whether a page with a successful status is a challenge. A captcha alone is no sign: it may only guard a form."""
    if len(page.links) > MAX_LINKS or not _has_any(_SIGNATURES, body):
        return False
    return len(page.raw_text.split()) <= MAX_WORDS


def is_challenge_for_outage(body: bytes) -> bool:
    """Whether a 503 is really a challenge and no outage. With that status, a mere mention of one is enough."""
    return _has_any([b"captcha", b"challenge", *_SIGNATURES], body)


def _has_any(signatures: list[bytes], body: bytes) -> bool:
    markup = body[:_MAX_MARKUP].lower()
    return any(signature in markup for signature in signatures)
