"""URLs as a browser resolves them, and what makes two of them one page or one site."""

import re
from functools import cache, lru_cache
from typing import NamedTuple
from urllib.parse import quote

from publicsuffixlist import PublicSuffixList
from upa_url import URL
from xxhash import xxh3_64_intdigest

from squicrawl.lists import read_list

PLATFORMS = read_list("platforms")
TRACKING_PARAMETERS = read_list("tracking-parameters")
# These names also address stories and searches, so the value must look like a token too.
_SESSION_PARAMETER = re.compile(r"(?i)(?:s|sid|\w*sess\w*)=(?=[a-z]*\d)(?=\d*[a-z])[a-z\d]{20,}")
_SESSION_IN_PATH = re.compile(r"(?i);(?:jsessionid|phpsessid|sid)=[^/;]*|/\(S\(\w+\)\)(?=/)")
_BLANKS = "".join(map(chr, range(33)))
_NOT_ASCII = re.compile(r"[^\x00-\x7f]+")
_AFTER_SCHEME = len("https://")  # the first slash from here on begins the path
# The ids of one site's URLs share their high bits with the site's id, which keeps their rows together on disk.
URL_BITS = (1 << 48) - 1


class Target(NamedTuple):
    """A URL ready to request. Twins, such as its `https` and `www.` forms, have one `id`."""

    url: str
    id: int
    root: str
    site: int


def resolve(href: str, base: str = "about:blank", encoding: str = "utf-8") -> str | None:
    """The http(s) URL that a browser would request for `href`, without fragment or credentials."""
    href = href.rstrip(_BLANKS).partition("#")[0] + "#"  # a fragment, so that spaces before one are still kept
    if not href.isascii() and not encoding.startswith("utf"):
        path, mark, query = href.partition("?")
        href = path + mark + _NOT_ASCII.sub(lambda run: quote(run[0], "", encoding, "xmlcharrefreplace"), query)
    try:
        parsed = URL.parse(href, base)
    except TypeError:  # half of a surrogate pair, which cannot be encoded
        return None
    url = parsed.href[:-1] if parsed else ""
    if not url.startswith(("http://", "https://")):
        return None
    if "@" in url:
        scheme, _, authority, path = url.split("/", 3)
        return f"{scheme}//{authority.rpartition('@')[2]}/{path}"
    return url


def target_of(href: str, base: str = "about:blank", encoding: str = "utf-8") -> Target | None:
    """Where `href` leads, without tracking parameters and session ids."""
    url = resolve(href, base, encoding)
    return _identify(url) if url else None


def _identify(url: str) -> Target:
    address, mark, query = url.partition("?")
    if ";" in address or "(" in address:
        address = _SESSION_IN_PATH.sub("", address)
    _, _, authority, path = address.split("/", 3)
    root, site = _site_of(authority)
    key = f"{authority.removeprefix('www.')}/{path}"
    if query:
        parameters = [parameter for parameter in query.split("&") if not _is_noise(parameter)]
        query = "&".join(parameters)
        mark = "?" if parameters else ""
        key += mark + "&".join(sorted(parameters, key=lambda parameter: parameter.partition("=")[0]))
    return Target(address + mark + query, id_within(site, key), root, site)


def twin_id(url: str) -> int:
    """The id that a URL, as `resolve` gives it, shares with its twins."""
    return _identify(url).id


def _is_noise(parameter: str) -> bool:
    name = parameter.partition("=")[0].lower()
    if name in TRACKING_PARAMETERS or name.startswith(("utm_", "aspsessionid")):
        return True
    return _SESSION_PARAMETER.fullmatch(parameter) is not None


@lru_cache(maxsize=10_000)
def _site_of(authority: str) -> tuple[str, int]:
    root = root_of(_without_port(authority))
    return root, site_id(root)


def root_at(url: str) -> str:
    """The name of a URL's site."""
    return _site_of(url.split("/", 3)[2])[0]


def site_of(url: str) -> int:
    """The id of a URL's site."""
    return _site_of(url.split("/", 3)[2])[1]


def root_of(host: str) -> str:
    """The site that a host belongs to: its registrable domain, or its subdomain on a hosting platform."""
    host = host.lower().removesuffix(".")
    if is_ip_address(host):
        return host
    labels = host.split(".")
    for size in (3, 2):
        if len(labels) > size and ".".join(labels[-size:]) in PLATFORMS and labels[-size - 1] != "www":
            return ".".join(labels[-size - 1 :])
    return str(_suffixes(with_punycode="xn--" in host).privatesuffix(host) or host)


def is_ip_address(host: str) -> bool:
    """For a host as a URL spells it, with brackets around an IPv6 address."""
    return host.startswith("[") or host.rpartition(".")[2].isdigit()


@cache
def _suffixes(with_punycode: bool) -> PublicSuffixList:
    """Few hosts need the suffixes in Punycode, which take three quarters of the time to load."""
    return PublicSuffixList(accept_encoded_idn=with_punycode)


def site_id(name: str) -> int:
    """A signed 64-bit hash. Ids are computed, not assigned, so that no one has to ask the database for them."""
    return xxh3_64_intdigest(name.encode(errors="replace")) - (1 << 63)


def id_within(site: int, name: str) -> int:
    """An id with the high bits of the site's, and the low bits of the name's hash."""
    return (site & ~URL_BITS) | (site_id(name) & URL_BITS)


def origin_of(url: str) -> str:
    return url[: url.index("/", _AFTER_SCHEME)]


def path_of(url: str) -> str:
    """The path with its query."""
    return url[url.index("/", _AFTER_SCHEME) :]


def folder_of(url: str) -> str:
    """The start of the first segment of a path that has several, or an empty string."""
    folder, slash, _ = path_of(url)[1:].partition("?")[0].partition("/")
    return folder[:40] if slash else ""


def host_of(url: str) -> str:
    return _without_port(url.split("/", 3)[2])


def _without_port(authority: str) -> str:
    return authority if authority.endswith("]") else authority.rsplit(":", 1)[0]


def typed_target(text: str) -> Target | None:
    """A URL or a bare host name, as a person types it. A bare name gets `https`."""
    text = re.sub(r"(?i)^feed:(//)?", "", text)
    if re.match(r"(?i)https?://", text):
        return target_of(text)
    if re.match(r"(?i)(?:localhost|\[[\da-f:]+\]|[\w-]+(?:\.[\w-]+)+\.?|[\w-]+(?=:\d))(?::\d+)?(?:[/?#]|$)", text):
        return target_of(f"https://{text}")
    return None
