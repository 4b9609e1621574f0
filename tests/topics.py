"""A web of twenty topics, which differ in their words and only loosely in their links. Site n has topic n % 20."""

import functools
import itertools
import random

from tests.loopback import page, prose

TOPICS, GIANTS = 20, 12
_ZIPF = list(itertools.accumulate(1 / rank for rank in range(1, 1001)))


@functools.cache
def _vocabulary(name):
    return prose(name, len(_ZIPF)).split()


def text_on(topic, rng, words=120):
    """One word in five is the topic's own."""
    chosen = rng.choices(_vocabulary("common"), cum_weights=_ZIPF, k=words - words // 5)
    chosen += rng.choices(_vocabulary(topic), cum_weights=_ZIPF, k=words // 5)
    rng.shuffle(chosen)
    return " ".join(chosen)


def topic_of(host):
    return int(host[1:].partition(".")[0]) % TOPICS if host[1].isdigit() else None


def seeds(count=3):
    return " ".join(f"http://s{TOPICS * n}.test/" for n in range(count))


def topics(sites=100_000, loyalty=0.4, words=120, salt=""):
    """A front page links to two giants and eight sites, each on its own topic by `loyalty` and otherwise on any."""

    def routes(hit):
        if hit.path == "/robots.txt":
            return None
        rng, topic = random.Random(salt + hit.url), topic_of(hit.host)

        def any_site():
            own = topic is not None and rng.random() < loyalty
            return TOPICS * rng.randrange(sites // TOPICS) + (topic if own else rng.randrange(TOPICS))

        links = ["/", *(f"/notes/{n}" for n in range(5))]
        links += [f"http://giant{rng.randrange(GIANTS)}.test/" for _ in range(2)]
        links += [f"http://s{any_site()}.test/" for _ in range(8 if hit.path == "/" else 1)]
        return page(*links, title=hit.url, text=text_on(topic, rng, words))

    return routes
