"""The learner of spans: the SVM on each token's window, with BIOES tags and Viterbi decoding."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import regex

from labelplan._core.arrays import Floats, Ints, Matrix
from labelplan._core.pilot import Pilot
from labelplan._features.ngrams import Learnt, fold, tfidf
from labelplan._kinds.spans import Span, answer_of, span_f1, spans_in
from labelplan._kinds.tags import OUTSIDE, Tokens, tags_of, tokens_of
from labelplan._learners import Svm, TrainingSchedule
from labelplan._learners.protocol import Trained
from labelplan._learners.svm import UNMET_MARGIN
from labelplan._metrics import Metric

C = 2.0
HELD_OUT = 5  # one item in so many sets the threshold
THRESHOLDS = np.linspace(0, 1.75, 8)  # taken off the margin of O, which most tokens are
_SHAPES = [
    (regex.compile(pattern), sign)
    for pattern, sign in ((r"[\p{Ll}\p{Lo}\p{M}]+", "x"), (r"\p{Lu}+", "X"), (r"\p{N}+", "9"))
]


@dataclass(frozen=True, eq=False)
class Tagger:
    types: tuple[str, ...]
    learnt: Learnt
    trained: Trained  # on every item, and then on all but those held out
    threshold: float

    def labels(self, items: Pilot, rows: Ints) -> np.ndarray:
        texts = items.items["text"].iloc[rows].tolist()
        tokens = list(map(tokens_of, texts))
        margins = _margins(self.trained, _matrix(texts, tokens, self.learnt))[0]
        return np.array(_decoded(margins, tokens, self.types, self.threshold), object)

    def score(self, items: Pilot, rows: Ints, labels: Sequence[str], metric: Metric) -> float:
        return span_f1(self.labels(items, rows), labels)


def fit_tagger(texts: Sequence[str], labels: Sequence[str], weights: Floats) -> Tagger:
    """Of spans that overlap it learns the longest, and a span takes each token that it touches."""
    marks, tokens = list(map(spans_in, labels)), list(map(tokens_of, texts))
    types = tuple(sorted({span.type for own in marks for span in own}))
    names = OUTSIDE, *(f"{place}-{name}" for name in types for place in "BIES")
    code = {name: n for n, name in enumerate(names)}
    each = (tags_of(own, at, "BIOES") for own, at in zip(marks, tokens, strict=True))
    tags = np.array([code[tag] for own in each for tag in own], int)
    item, learnt = np.repeat(np.arange(len(texts)), [*map(len, tokens)]), Learnt()
    x, is_held_out = _matrix(texts, tokens, learnt), item % HELD_OUT == HELD_OUT - 1
    schedules = [
        TrainingSchedule(own, tags[own], np.array([len(own)]), weights=weights[item[own]])
        for own in (np.arange(len(tags)), np.flatnonzero(~is_held_out))
    ]
    trained, held_out = Svm(C).train(x, schedules, names), slice(HELD_OUT - 1, None, HELD_OUT)
    margins = _margins(trained, x[is_held_out])[1]
    scores = [
        span_f1(_decoded(margins, tokens[held_out], types, own), labels[held_out])
        for own in THRESHOLDS
    ]
    # The best of a few rough scores is partly luck, so each is averaged with its neighbours.
    smooth = np.convolve(np.pad(scores, 1, "edge"), [1, 2, 1], "valid")
    return Tagger(types, learnt, trained, float(THRESHOLDS[smooth.argmax()]))


def windows(text: str, tokens: Tokens) -> Iterator[list[str]]:
    """For each token, its own form and ends, and those of its neighbours."""
    written = ["", "", *(text[start:end] for start, end in tokens), "", ""]
    words, shapes = [fold(own) for own in written], written
    for pattern, sign in _SHAPES:
        shapes = [pattern.sub(sign, own) for own in shapes]
    for at in range(2, len(words) - 2):
        before, word, after = words[at - 1 : at + 2]
        yield [
            *(f"{n}={words[at + n]}" for n in range(-2, 3)),
            *(f"{n}^{shapes[at + n]}" for n in range(-1, 2)),
            *(f"{n}<{word[:n]}" for n in range(1, 4)),
            *(f"{n}>{word[-n:]}" for n in range(1, 5)),
            *(f"-<{before[:2]}", f"->{before[-2:]}", f"+<{after[:2]}", f"+>{after[-2:]}"),
            *(f"-{before} {word}", f"+{word} {after}"),
        ]


def _matrix(texts: Sequence[str], tokens: Sequence[Tokens], learnt: Learnt) -> Matrix:
    documents = (own for one in map(windows, texts, tokens) for own in one)
    return tfidf(documents, learnt, use_idf=False)


def _margins(trained: Trained, x: Matrix) -> Floats:
    found = trained(x).margins
    assert found is not None
    return np.nan_to_num(found[:, 0], neginf=10 * UNMET_MARGIN)


def _decoded(
    margins: Floats, tokens: Sequence[Tokens], types: Sequence[str], threshold: float
) -> list[str]:
    """Each item's well-formed tags with the highest sum of margins (Viterbi 1967), as spans.

    After a token, either no span is open or one of some type is, so those are the only states.
    """
    sizes, n_types = np.array([*map(len, tokens)], int), len(types)
    starts, by_place = sizes.cumsum() - sizes, margins[:, 1:].reshape(len(margins), n_types, 4)
    closed, opened = np.zeros((len(sizes), 1)), np.full((len(sizes), n_types), -np.inf)
    closing, began = np.zeros(len(margins), int), np.zeros((len(margins), n_types), bool)
    for place in range(sizes.max(initial=0)):
        own = np.flatnonzero(sizes > place)
        at, shut, inside = starts[own] + place, closed[own], opened[own]
        b, i, e, s = np.moveaxis(by_place[at], -1, 0)
        ways = np.hstack([shut + margins[at, :1] - threshold, inside + e, shut + s])
        closed[own, 0], closing[at] = ways.max(axis=1), ways.argmax(axis=1)
        opened[own], began[at] = np.maximum(shut + b, inside + i), shut + b >= inside + i
    spans: list[list[Span]] = [[] for _ in tokens]
    item, done = np.repeat(np.arange(len(sizes)), sizes), len(margins)
    for last in np.flatnonzero(closing)[::-1].tolist():
        if last < done:  # and so not inside the span that was just found
            is_single, type_ = divmod(int(closing[last]) - 1, n_types)
            done = last - 1 + is_single
            while not is_single and not began[done, type_]:
                done -= 1
            ends, first = tokens[item[last]], starts[item[last]]
            spans[item[last]].append(
                Span(ends[done - first][0], ends[last - first][1], types[type_])
            )
    return list(map(answer_of, spans))
