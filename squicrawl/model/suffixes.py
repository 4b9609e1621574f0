"""Where the names below a host are sites of their own, by the Public Suffix List and our list of platforms."""

from collections import defaultdict
from functools import cache
from pathlib import Path

from publicsuffixlist import PSLFILE, encode_idn

from squicrawl.model.urls import PLATFORMS, is_ip_address, root_of


def is_shared_by_sites(host: str) -> bool:
    """Whether each name under a host is a site of its own, as under a top-level domain or a hosting platform."""
    return not is_ip_address(host) and root_of(f"any.{host}").startswith("any.")


def suffixes_under(host: str) -> list[str]:
    """The names, from this host down, that are shared by sites. A block of the host does not reach those sites."""
    if is_shared_by_sites(host):
        return [host]
    return sorted(_suffixes_by_ending().get(host, ()))


@cache
def _suffixes_by_ending() -> dict[str, set[str]]:
    """For each name, the suffixes that lie below it."""
    lines = Path(PSLFILE).read_text("utf-8").splitlines()
    rules = [line.split()[0] for line in lines if line.strip() and not line.startswith(("//", "!"))]
    by_ending: dict[str, set[str]] = defaultdict(set)
    for rule in (*rules, *PLATFORMS):
        suffix = encode_idn(rule.removeprefix("*."))
        ending = suffix
        while ending := ending.partition(".")[2]:
            by_ending[ending].add(suffix)
    return dict(by_ending)
