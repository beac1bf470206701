"""The learner of spans: any learner on tokens, with BIOES tags, Viterbi and a threshold on O.

Most tokens are O, so a tagger that takes its margins as they are marks far too little. The
threshold is set so that it marks new texts as densely as its training labels are marked.
"""

from collections.abc import Sequence
from functools import partial
from itertools import product

import numpy as np

from labelplan._core.arrays import Floats, Ints
from labelplan._kinds.parts import ByToken, Tags, Tokens
from labelplan._kinds.spans import numbers_in
from labelplan._kinds.tags import Span, answer_of
from labelplan._learners.by_part import ByPart, split
from labelplan._learners.protocol import Predictions, Trained, TrainingSchedule

HELD_OUT = 5  # one item in so many is the new text on which a kept model's threshold is set
MARGINS_AT_ONCE = 2**24  # bounds memory
UNMET = -1e4  # the margin of a tag with no example


class Tagger(ByPart):
    def prepare(self, features: ByToken) -> ByToken:
        return features._replace(rows=self.learner.prepare(features.rows))

    def predict(
        self,
        inputs: ByToken,
        schedules: Sequence[TrainingSchedule],
        test: Ints,
        *,
        classes: Sequence[str],
        margins: bool = False,
    ) -> Predictions:
        """The test items' texts set the threshold. Their labels play no part."""
        tags = self._tags(classes, inputs.tokens)
        rows, n_stops = tags.rows(test)[0], len(schedules[0].stops)
        answers = np.empty((len(schedules), n_stops, len(test)), np.int64)
        leans = np.empty((*answers.shape[:2], len(rows), 1), np.float32) if margins else None
        at_once = max(1, MARGINS_AT_ONCE // max(n_stops * len(rows) * len(tags.classes), 1))
        unconverged = failed = 0
        for first in range(0, len(schedules), at_once):
            part = split(tags, schedules[first : first + at_once])
            found = self.learner.predict(
                inputs.rows, part, rows, classes=tags.classes, margins=True
            )
            unconverged, failed = unconverged + found.unconverged, failed + found.failed
            by_tag = _finite(found, len(tags.classes))
            for s, stop in product(range(len(part)), range(n_stops)):
                own, density = by_tag[s, stop], _density(part[s], part[s].stops[stop])
                spans = decoded(
                    own, tags, test, _threshold(own, inputs.tokens.sizes(test), density)
                )
                answers[first + s, stop] = numbers_in(classes, spans)
            if leans is not None:
                leans[first : first + at_once] = _leans(by_tag)
        return Predictions(answers, unconverged, failed, by_question=leans)

    def train(
        self, features: ByToken, schedules: Sequence[TrainingSchedule], classes: Sequence[str]
    ) -> Trained:
        (schedule,), tags = schedules, self._tags(classes, features.tokens)
        items = np.setdiff1d(schedule.rows, schedule.picked)
        held_out = (items if len(items) else schedule.rows)[::HELD_OUT]
        (whole,), rows = split(tags, schedules), tags.rows(held_out)[0]
        kept = ~np.isin(whole.rows, rows)
        rest = TrainingSchedule(
            whole.rows[kept], whole.labels[kept], kept.sum()[None], weights=whole.step_weights[kept]
        )
        trained = self.learner.train(features.rows, [whole, rest], tags.classes)
        margins = _finite(trained(features.rows[rows]), len(tags.classes))[1, 0]
        density = _density(whole, whole.stops[-1])
        threshold = _threshold(margins, features.tokens.sizes(held_out), density)
        return partial(_tagged, trained, tags.types, threshold, classes)

    def _tags(self, classes: Sequence[str], tokens: Tokens) -> Tags:
        tags = self.kind.parts(classes, tokens)
        assert isinstance(tags, Tags)
        return tags


def _tagged(
    trained: Trained, types: tuple[str, ...], threshold: float, classes: Sequence[str], new: ByToken
) -> Predictions:
    tags, items = Tags(new.tokens, types, classes), np.arange(len(new.tokens.texts))
    margins = _finite(trained(new.rows), len(tags.classes))[0, 0]
    return Predictions(numbers_in(classes, decoded(margins, tags, items, threshold))[None, None])


def _finite(found: Predictions, n_tags: int) -> Floats:
    """O is never ruled out, so that a learner with no example marks nothing."""
    margins = found.margins
    if margins is None:
        margins = (found.classes[..., None] == np.arange(n_tags)).astype(np.float32)
    margins[..., 0] = np.maximum(margins[..., 0], UNMET / 10)
    finite: Floats = np.maximum(margins, UNMET, out=margins)
    return finite


def _leans(margins: Floats) -> Floats:
    """How far each token is on the side of being marked, as [..., token, 1]."""
    leans: Floats = margins[..., 1:].max(axis=-1, keepdims=True, initial=UNMET) - margins[..., :1]
    return leans


def _density(by_token: TrainingSchedule, stop: int) -> float:
    """Spans for each token. Picked items have more, so they count only if there is no other."""
    steps = by_token.in_force(stop)
    at_random = steps[~np.isin(by_token.rows[steps], by_token.picked)]
    tags = by_token.labels[at_random if len(at_random) else steps]
    return np.count_nonzero((tags > 0) & (tags % 4 < 2)) / max(len(tags), 1)  # B and S


def _threshold(margins: Floats, sizes: Ints, density: float) -> float:
    from labelplan._learners.viterbi import threshold_for

    # With more than the usual token's whole lead taken off, most tokens would be marked.
    most = max(-float(np.median(_leans(margins))), 0) if len(margins) and density else 0.0
    margins = np.ascontiguousarray(margins, np.float32)
    return float(threshold_for(margins, sizes, density * len(margins), min(most, -UNMET / 100)))


def decoded(margins: Floats, tags: Tags, items: Ints, threshold: float) -> list[str]:
    """An answer for each item, from the margins of its tokens as [token, tag]."""
    from labelplan._learners.viterbi import best_spans

    margins, (rows, parent) = np.ascontiguousarray(margins, np.float32), tags.rows(items)
    first, last, type_ = best_spans(margins, tags.tokens.sizes(items), threshold).T
    offsets, spans = tags.tokens.offsets, [list[Span]() for _ in items]
    columns = parent[first], offsets[rows[first], 0], offsets[rows[last], 1], type_
    for item, start, end, own in zip(*(column.tolist() for column in columns), strict=True):
        spans[item].append(Span(start, end, tags.types[own]))
    return [answer_of(own) if own else "[]" for own in spans]
