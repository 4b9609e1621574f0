"""Whether a site's text is like the seeds', by the words that they use more often than other sites do."""

import math
import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence, Set
from itertools import chain, repeat

Words = Collection[str]

TEXT_SAMPLE = 1200  # characters
MAX_EVIDENCE = 5.0  # in log odds
_CHANCE = 2.0  # standard deviations that sites of one kind differ by anyway
_CLEAR = 2.0  # evidence that makes a text an example
_WORD = re.compile(r"[\u0e00-\u0eff\u3040-\u9fff]{2}|[^\W\d_]{3,24}")  # pairs, in scripts that have no spaces


def words_of(text: str) -> set[str]:
    return set(_WORD.findall(text[:TEXT_SAMPLE].lower()))


class Topic:
    """How far each word is more common among some examples than in a whole sample, in standard deviations."""

    def __init__(self, examples: Sequence[Words], sample: Sequence[Words]) -> None:
        self._share = len(examples) / max(len(sample), 1)
        self._in_examples, self._in_sample = (Counter(chain.from_iterable(texts)) for texts in (examples, sample))
        self._weights = {word: self._weight(self._in_examples[word], count) for word, count in self._in_sample.items()}

    def _weight(self, in_examples: int, in_sample: int) -> float:
        expected = in_sample * self._share
        variance = expected * (1 - self._share)
        return (in_examples - expected) / math.sqrt(variance) if variance else 0.0

    def evidence(self, words: Words) -> float:
        """The log odds that a text is on this topic: 0 unless its words say more than chance would."""
        return _beyond_chance(sum(map(self._weights.get, words, repeat(0.0))), len(words))

    def evidence_within(self, words: Words, is_example: bool) -> float:
        """The same for a text of the sample, which must not vouch for itself."""
        weights = (self._weight(self._in_examples[word] - is_example, self._in_sample[word] - 1) for word in words)
        return _beyond_chance(sum(weights), len(words))


def learn_topic(texts: Mapping[int, Words], *first_examples: Set[int]) -> tuple[Topic, dict[int, float]]:
    """The topic of some sites of a sample, and the evidence for each site of it.

    The first set of examples that other texts resemble is used, and those texts join it.
    """
    sample = list(texts.values())

    def fit(examples: Set[int]) -> tuple[Topic, dict[int, float]]:
        topic = Topic([texts[site] for site in texts.keys() & examples], sample)
        return topic, {site: topic.evidence_within(words, site in examples) for site, words in texts.items()}

    for examples in first_examples:
        if alike := {site for site, evidence in fit(examples)[1].items() if evidence > _CLEAR}:
            return fit(alike | examples)
    return Topic([], []), dict.fromkeys(texts, 0.0)


def _beyond_chance(total: float, terms: int) -> float:
    deviations = total / math.sqrt(max(terms, 1))
    return math.copysign(min(2 * max(abs(deviations) - _CHANCE, 0), MAX_EVIDENCE), deviations)
