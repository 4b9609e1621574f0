"""Whether a site's text is like the seeds', by the words that they use more often than other sites do."""

import math
import re
from collections import Counter
from collections.abc import Collection, Mapping, Set
from itertools import chain, repeat
from statistics import fmean, pvariance

Words = Collection[str]

TEXT_SAMPLE = 1500  # characters
LEAST_EVIDENCE, MOST_EVIDENCE = -3.0, 5.0  # in log odds
_ALIKE = 1.0  # the score from which a text joins the examples
_CHANCE = 2.5  # the gap in scores that picking examples opens among texts of one kind
_ROUNDS = 4
_WORD = re.compile(r"[\u0e00-\u0eff\u3040-\u9fff]{2}|[^\W\d_]{3,24}")  # pairs, in scripts that have no spaces


def words_of(text: str) -> set[str]:
    return set(_WORD.findall(text[:TEXT_SAMPLE].lower()))


class Topic:
    """What sets some sites of a sample apart, with the others that are like them. If nothing does, all evidence is 0.

    A word's weight is how many standard deviations more common it is among the examples than in the whole sample.
    """

    def __init__(self, sample: Mapping[int, Words], given: Set[int]) -> None:
        self._weights: dict[str, float] = {}
        self._scores: dict[int, float] = {}
        self._slope = self._middle = self._most = 0.0
        counts = Counter(chain.from_iterable(sample.values()))
        examples = given = given & sample.keys()
        for _ in range(_ROUNDS):
            if not 0 < len(examples) < len(sample):
                return
            self._fit(sample, counts, examples)
            examples = given | {site for site, score in self._scores.items() if score > _ALIKE}
        if others := [score for site, score in self._scores.items() if site not in examples]:
            own = [self._scores[site] for site in given]
            high, low = min(fmean(own), fmean(self._scores[site] for site in examples)), fmean(others)
            self._middle, self._slope = (high + low) / 2, max(high - low - _CHANCE, 0) / (1 + pvariance(own))
            # What most sites have, such as their language, says little for a site.
            self._most = MOST_EVIDENCE * min(2 * len(others) / len(sample), 1)

    def _fit(self, sample: Mapping[int, Words], counts: Counter[str], examples: Set[int]) -> None:
        share = len(examples) / len(sample)
        among = Counter(chain.from_iterable(sample[site] for site in examples))
        units = {word: (count * share * (1 - share)) ** -0.5 for word, count in counts.items()}
        self._weights = {word: (among.get(word, 0) - share * count) * units[word] for word, count in counts.items()}
        for site, words in sample.items():  # no text vouches for itself
            own = ((site in examples) - share) * sum(map(units.__getitem__, words))
            self._scores[site] = self._score(words, less=own)

    def _score(self, words: Words, less: float = 0.0) -> float:
        return (sum(map(self._weights.get, words, repeat(0.0))) - less) / math.sqrt(len(words))

    def __bool__(self) -> bool:
        return self._slope > 0

    def evidence(self, site: int, words: Words) -> float:
        """The log odds that a site is on the topic."""
        if not (self and words):
            return 0.0
        score = self._scores[site] if site in self._scores else self._score(words)
        return max(LEAST_EVIDENCE, min(self._slope * (score - self._middle), self._most))
