"""Links that act when they are requested: they log out, fill a cart, vote or unsubscribe. `Scope` refuses them.

The words come from the list `actions`, which explains the forms of its entries.
"""

import re
from itertools import pairwise
from urllib.parse import unquote

from squicrawl.lists import read_list

_ENTRIES = read_list("actions")


def _listed(form: str) -> frozenset[str]:
    """The names in the entries of one form, in each spelling."""
    names = [found[1] for entry in _ENTRIES if (found := re.fullmatch(form, entry))]
    return frozenset(name.replace("-", joint) for name in names for joint in ("-", "_", ""))


_ACTIONS = _listed(r"/([^?]+)")
_ACTIONS_ON_AN_ID = _listed(r"/(.+)\?")
_VERBS = _ACTIONS | _ACTIONS_ON_AN_ID
_ACTING_PARAMETERS = _listed(r"\?([^=]+)")
_VERB_PARAMETERS = _listed(r"\?(.+)=")
_READING_FOLDERS = _listed(r"(.+)/")
_LAST_WORDS = frozenset(verb.rpartition("/")[2] for verb in _VERBS)

_YEAR = r"(?:19|20)\d\d"
_ARTICLE = re.compile(rf"/{_YEAR}/|\.(?:s?html?|md|txt|pdf)$")
_ID = re.compile(rf"(?!{_YEAR}$)\d+|[\da-f-]{{16,}}")
_VIEWING_PARAMETERS = frozenset(("page", "paged", "p", "start", "offset", "limit", "year", "amp"))


def is_action(url: str) -> bool:
    address, _, query = url.lower().partition("?")
    if query and any(map(_parameter_acts, query.split("&"))):
        return True
    return not _LAST_WORDS.isdisjoint(address.replace(".", "/").split("/")) and _path_acts(address, query)


def _parameter_acts(parameter: str) -> bool:
    name, _, value = parameter.partition("=")
    if name in _VERB_PARAMETERS:
        return re.split(r"[/.]", unquote(value))[-1] in _VERBS
    return name in _ACTING_PARAMETERS


def _path_acts(address: str, query: str) -> bool:
    segments = address.split("/")[3:]
    names = [segment.partition(".")[0] for segment in segments]
    if not _READING_FOLDERS.isdisjoint(names):
        return False
    if not query and _ARTICLE.search("/" + "/".join(segments)):
        return False
    if not _ACTIONS.isdisjoint([*names, *map("/".join, pairwise(names))]):
        return True
    return not _ACTIONS_ON_AN_ID.isdisjoint(names) and _names_an_object(list(filter(None, names)), query)


def _names_an_object(names: list[str], query: str) -> bool:
    """As in /posts/7/vote, /vote/7 and /vote?id=7, but not /vote/results/7 or /vote?page=2."""
    parameters = (parameter.partition("=") for parameter in query.split("&"))
    values = [value for name, _, value in parameters if name not in _VIEWING_PARAMETERS]
    if names[-1] in _ACTIONS_ON_AN_ID:
        return any(map(_ID.fullmatch, (*names[-2:-1], *values)))
    return names[-2] in _ACTIONS_ON_AN_ID and _ID.fullmatch(names[-1]) is not None
