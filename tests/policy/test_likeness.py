import random

import pytest

from squicrawl.policy.likeness import Topic, topic_of, words_of
from tests import topics


@pytest.mark.parametrize("seeds", [1, 5, 20])
def test_texts_of_one_kind_give_no_evidence(seeds):
    rng = random.Random(seeds)
    assert not Topic({site: words_of(topics.text_on(0, rng)) for site in range(100)}, set(range(seeds)))


def han_text(site):
    rng = random.Random(site)
    first = 0x4E00 + 200 * (site % 3)
    return words_of("".join(chr(first + rng.randrange(60)) * 2 for _ in range(40)))


def test_a_topic_is_told_in_a_script_with_no_spaces():
    topic = Topic({site: han_text(site) for site in range(30)}, {0, 3})
    assert topic.evidence(99, han_text(99)) > 2
    assert topic.evidence(100, han_text(100)) < -2


def test_the_sites_that_a_seed_lists_give_the_topic_if_it_has_none():
    sample = {site: han_text(site) for site in range(30)} | {1000: set()}
    assert topic_of(sample, seeds={1000}, listed={0, 3, 6}).evidence(99, han_text(99)) > 2
