"""The logins and keys in the URLs of private feeds, so that the planet and the served pages publish none.

A key is known by the name of its parameter, or by looking random. A false alarm costs a blog its full posts, and the
export reports it; a miss would publish the key. So the doubtful cases count as keys.
"""

import re
from itertools import pairwise
from urllib.parse import unquote, urlsplit

from squicrawl.model.text import MASK

_SECRET_NAME = re.compile(
    r"(?i).*(?:token|secret|passw(?:or)?d|passkey|signature|credentials?|(?:api|access|auth|feed|rss|user|private)key)"
    r"|(?:.*[\W_])?(?:key|auth|authorization|pass|pwd?|sig|hash|jwt|login|private|access|passcode|hmac)"
    r"|(?:auth|access|secret|private|token)[\W_]?(?:code|id)"
)
_SECRET_FOLDERS = frozenset(("token", "key", "secret", "auth", "private"))
_PUBLIC_IDS = frozenset(("channel_id", "playlist_id"))  # YouTube's look random, and are public
_HEXADECIMAL = re.compile(r"(?i)(?=\d*[a-f])(?=[a-f]*\d)[\da-f]{16,}|[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}")
_LONG_WORD = re.compile(r"[A-Za-z\d_+-]{16,}")
_CHANGE_OF_CLASS = re.compile(r"[a-z](?=[A-Z])|[A-Za-z](?=\d)|\d(?=[A-Za-z])")
# Random letters and digits change class at about 0.45 of their places, and names in CamelCase at under 0.2.
_RANDOM_SHARE = 0.22


def secrets_in(url: str) -> set[str]:
    """The parts of a URL that are a login or look like a key, as they are written there."""
    parts = urlsplit(url)
    found = {parts.username or "", parts.password or ""}
    for parameter in re.split("[&;]", parts.query):
        name, _, value = parameter.partition("=")
        if _SECRET_NAME.fullmatch(unquote(name)[-100:]):
            found.add(value)
        elif name not in _PUBLIC_IDS:
            found.update(_random_words(value or name))
    for folder, segment in pairwise(parts.path.split("/")):
        found.update(_random_words(segment))
        name = segment.partition(".")[0]
        if folder.lower() in _SECRET_FOLDERS and any(map(str.isdigit, name)):
            found.add(name)
    return found - {""}


def has_secret(url: str) -> bool:
    return bool(secrets_in(url))


def with_secrets_masked(url: str) -> str:
    """A URL or a seed as it may be shown. A seed may lack its scheme."""
    without_scheme = url.removeprefix("https://").removeprefix("http://")
    for secret in secrets_in(f"//{without_scheme}"):
        url = url.replace(secret, MASK)
    return url


def has_login(typed: str) -> bool:
    """For a URL as it was typed or listed. Every URL that is requested or stored has lost its login."""
    return re.match(r"[^/]*//[^/?#]*@", typed) is not None


def _random_words(text: str) -> list[str]:
    return [word for word in _LONG_WORD.findall(text) if _looks_random(word)]


def _looks_random(word: str) -> bool:
    return bool(_HEXADECIMAL.search(word)) or len(_CHANGE_OF_CLASS.findall(word)) >= _RANDOM_SHARE * len(word)
