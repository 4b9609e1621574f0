"""Take a private feed's keys out of the little that a planet shows of it. `reading.py` passes all of that through here.

Such a feed often repeats its key in its links, and sometimes in its title.
"""

from collections.abc import Collection
from urllib.parse import unquote

from squicrawl.model.secrets import has_secret
from squicrawl.model.text import MASK
from squicrawl.model.urls import origin_of
from squicrawl.policy.planet import Blog

_SHORTEST_SECRET = 3  # characters; a key such as `1` would be found in every date and number


def public_text(text: str | None, blog: Blog) -> str | None:
    if text is None:
        return None
    for secret in _forms_of(blog.secrets):
        text = text.replace(secret, MASK)
    return text


def public_link(url: str, blog: Blog) -> str:
    """The link without any parameter that holds a key. If that is not enough, the home page of its host."""
    secrets = _forms_of(blog.secrets)
    address, hash_mark, fragment = url.partition("#")
    address, _, query = address.partition("?")
    is_the_feed = address == (blog.feed or "").partition("?")[0]
    parameters = [
        parameter
        for parameter in query.split("&")
        if parameter and not has_secret(f"?{parameter}") and not _holds_any(parameter, secrets)
    ]
    link = address + ("?" if parameters else "") + "&".join(parameters) + hash_mark + fragment
    reveals_the_feed = is_the_feed and (not parameters or link.startswith(blog.feed or ""))
    if reveals_the_feed or _holds_any(link, secrets):
        return f"{origin_of(url)}/"
    return link


def _forms_of(secrets: Collection[str]) -> list[str]:
    """Each as it is written in the URL and decoded, the longest first."""
    forms = {form for secret in secrets for form in (secret, unquote(secret)) if len(form) >= _SHORTEST_SECRET}
    return sorted(forms, key=len, reverse=True)


def _holds_any(text: str, secrets: Collection[str]) -> bool:
    return any(secret in text or secret in unquote(text) for secret in secrets)
