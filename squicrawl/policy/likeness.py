"""Whether a site's text is like the seeds', by the words that they use more often than other sites do.

`frontier/nearness.py` keeps a sample of texts and asks for their `topic_of`. Its evidence scales a site's nearness.
"""

import math
import re
from collections import Counter
from collections.abc import Collection, Mapping, Set
from itertools import chain, repeat
from statistics import fmean, pvariance

Words = Collection[str]

TEXT_SAMPLE = 1500  # characters, from the start of a site's first page
SAMPLE_SIZES = {True: 64, False: 128}  # the first sites that were read, by whether they are seeds

# Tuned on the made-up web of twenty topics in tests/topics.py
_LEAST_EVIDENCE = -3.0  # in log odds
_MOST_EVIDENCE = 5.0
_ALIKE = 1.0  # the score from which a text joins the examples
_CHANCE_GAP = 2.5  # the gap in scores that picking examples opens even among texts of one kind
_ROUNDS = 4  # of picking examples
_FEW_SEEDS = 10

_WORD = re.compile(r"[\u0e00-\u0eff\u3040-\u9fff]{2}|[^\W\d_]{3,24}")  # pairs, in scripts that have no spaces


def words_of(text: str) -> set[str]:
    return set(_WORD.findall(text[:TEXT_SAMPLE].lower()))


class Topic:
    """What sets the given sites of a sample apart, along with the others that are like them.

    A word's weight is how many standard deviations more common it is among the examples than in the whole sample.
    If nothing sets them apart, `bool(topic)` is false and all its evidence is 0.
    """

    def __init__(self, sample: Mapping[int, Words], given: Set[int]) -> None:
        self.sample_size = len(sample)
        self._weights: dict[str, float] = {}
        self._scores: dict[int, float] = {}  # of the sample
        self._neutral_score = 0.0  # the score that is no evidence either way
        self._slope = 0.0  # the evidence of each point of score beyond that
        self._max_evidence = 0.0
        texts = {site: words for site, words in sample.items() if words}
        self._learn(texts, given & texts.keys())

    def _learn(self, texts: Mapping[int, Words], given: Set[int]) -> None:
        """Grow the examples from the given sites, and then set the scale that turns a score into evidence."""
        counts = Counter(chain.from_iterable(texts.values()))
        examples = given
        for _ in range(_ROUNDS):
            if not 0 < len(examples) < len(texts):
                return
            self._fit(texts, counts, examples)
            examples = given | {site for site, score in self._scores.items() if score > _ALIKE}
        other_scores = [score for site, score in self._scores.items() if site not in examples]
        if not other_scores:
            return
        given_scores = [self._scores[site] for site in given]
        high = min(fmean(given_scores), fmean(self._scores[site] for site in examples))
        low = fmean(other_scores)
        self._neutral_score = (high + low) / 2
        self._slope = max(high - low - _CHANCE_GAP, 0) / (1 + pvariance(given_scores))
        # What most sites have in common, such as their language, says little for a site.
        self._max_evidence = _MOST_EVIDENCE * min(2 * len(other_scores) / len(texts), 1)

    def _fit(self, texts: Mapping[int, Words], counts: Counter[str], examples: Set[int]) -> None:
        """Weigh the words by these examples, and score each text of the sample."""
        share = len(examples) / len(texts)
        among_examples = Counter(chain.from_iterable(texts[site] for site in examples))
        # One over the standard deviation of each word's count among the examples, had they been drawn by chance.
        scales = {word: (count * share * (1 - share)) ** -0.5 for word, count in counts.items()}
        self._weights = {word: (among_examples[word] - share * count) * scales[word] for word, count in counts.items()}
        for site, words in texts.items():
            # Take away what this text added to the weights, so that no text vouches for itself.
            own_part = ((site in examples) - share) * sum(map(scales.__getitem__, words))
            self._scores[site] = self._score(words, less=own_part)

    def _score(self, words: Words, less: float = 0.0) -> float:
        return (sum(map(self._weights.get, words, repeat(0.0))) - less) / math.sqrt(len(words))

    def __bool__(self) -> bool:
        return self._slope > 0

    def evidence(self, site: int, words: Words) -> float:
        """The log odds that a site is on the topic."""
        if not (self and words):
            return 0.0
        score = self._scores[site] if site in self._scores else self._score(words)
        return max(_LEAST_EVIDENCE, min(self._slope * (score - self._neutral_score), self._max_evidence))


def topic_of(sample: Mapping[int, Words], seeds: Set[int], listed: Set[int]) -> Topic:
    """A few seeds with no topic of their own may be mere lists, so the sites that they list are used instead."""
    topic = Topic(sample, seeds)
    if topic or len(seeds) >= _FEW_SEEDS:
        return topic
    return Topic(sample, listed)
