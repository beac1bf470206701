"""What all of an item's answers say of its class, by each source's record and a corrector."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from scipy.special import softmax

from labelplan._annotators import AnnotatorModel, Said, fit_model, fits_in_memory, with_gold
from labelplan._core.arrays import NO_LABEL, Bools, Floats, Ints
from labelplan._core.sources import ADJUDICATOR
from labelplan._kinds.protocol import joint_chances
from labelplan._state.state import Answers, State

# The corrector: what a model's answer and an item's features say of its true class.
#
# It is a conditional logit (McFadden 1974) over a few clues, each a score for every class:
#
#     logit[item, class] = prior[class] + bias[class] + sum(weight[clue] * clue[item, class])
#
# People's labels are noisy, so the weights maximise the likelihood of those labels with the true
# class summed out (Raykar et al. 2010):
#
#     sum over items of log(sum over classes of softmax(logit) * likelihood[item, class])
#
# A noisy crowd then moves the weights little, and cannot drag a better model down to its level.

BIAS_SPREAD = 0.5
FOLDS = 2  # on which the corrector must beat the model's own answers
MOST_ITEMS = 20_000  # that it is fitted on; a few weights need no more


class Clue(NamedTuple):
    values: Floats  # [item, class]
    mean: float  # of the prior on its weight
    spread: float


def correct(
    unrevised: Floats, prior: Floats, clues: Sequence[Clue], likelihood: Floats, labelled: Bools
) -> Floats | None:
    """Revised logits for every item, or None if they fit held-out labels no better than before."""
    values = np.array([clue.values for clue in clues])
    mean = np.append([clue.mean for clue in clues], np.zeros(len(prior)))
    spread = np.append([clue.spread for clue in clues], np.full(len(prior), BIAS_SPREAD))

    def logits(weights: Floats, own: Floats) -> Floats:
        found: Floats = prior + weights[len(clues) :] + np.tensordot(weights[: len(clues)], own, 1)
        return found

    def fit(rows: Ints) -> Floats:
        own, seen = values[:, rows], likelihood[rows]

        def loss(scaled: Floats) -> tuple[float, Floats]:
            chances = softmax(logits(mean + spread * scaled, own), axis=1)
            total = (chances * seen).sum(axis=1, keepdims=True) + 1e-12
            slope = chances * seen / total - chances
            gradient = np.append(np.tensordot(own, slope, 2), slope.sum(axis=0))
            return scaled @ scaled / 2 - np.log(total).sum(), scaled - spread * gradient

        from scipy.optimize import minimize  # slow to import

        best = minimize(loss, 0 * mean, jac=True, method="L-BFGS-B", options={"ftol": 1e-5})
        weights: Floats = mean + spread * best.x
        return weights

    rows = np.flatnonzero(labelled)
    rows = rows[:: len(rows) // MOST_ITEMS + 1]
    gain = 0.0
    for fold in range(FOLDS):
        held_out = rows[fold::FOLDS]
        revised = logits(fit(np.setdiff1d(rows, held_out)), values[:, held_out])
        gain += _fit(revised, likelihood[held_out]) - _fit(
            unrevised[held_out], likelihood[held_out]
        )
    return logits(fit(rows), values) if gain > 0 else None


def _fit(logits: Floats, likelihood: Floats) -> float:
    return float(np.log((softmax(logits, axis=1) * likelihood).sum(axis=1) + 1e-12).sum())


# Priors on the corrector's weights, as (mean, spread). At its means it trusts a model as far as its
# record says, and leans a little on the features.
MODEL_ANSWER = (1.0, 0.4)
PEOPLES_MARGIN = (0.5, 0.7)
MODELS_MARGIN = (0.0, 0.5)
SECOND_OPINION = 0.75  # assumed: the weight of any source but an item's best
EQUAL_WITHIN = 1e-6  # rounding in sums must not settle a tie
MAIN_SHARE = 0.9  # of the items that the busiest model has answered
MIN_LABELLED = 20  # by people, below which nothing can be learnt of a model's habits


@dataclass(frozen=True, eq=False)
class Weighing:
    records: AnnotatorModel
    chances: Floats  # [item, class]
    labels: Ints  # the likeliest class, or NO_LABEL for an item without an answer
    corrected: bool  # whether held-out labels showed that the corrector helps


# A strategy asks once to choose its checks and once to resolve.
_WEIGHED: WeakKeyDictionary[State, Weighing] = WeakKeyDictionary()


def weigh(state: State) -> Weighing:
    """Sources' answers are combined by Bayes' rule, after a corrector has revised the models'."""
    if state not in _WEIGHED:
        questions = state.kind.questions(state.classes)
        _WEIGHED[state] = _weigh(state) if questions is None else _weigh_parts(state, questions)
    return _WEIGHED[state]


def _weigh_parts(state: State, questions: Bools) -> Weighing:
    parts = [_weigh(part) for part in state.by_question()]
    chances = joint_chances(questions, [own.chances for own in parts])
    labels = _likeliest(state, chances)
    return Weighing(records_of(state), chances, labels, any(own.corrected for own in parts))


def _weigh(state: State) -> Weighing:
    records, answers = records_of(state, by_annotator=True), _said(state, state.answers, True)
    evidence = {source: records.evidence_of(source, own) for source, own in answers.items()}
    said = {source: evidence.pop(source) for source in state.models if source in evidence}
    likelihood = softmax(sum(evidence.values(), np.zeros((state.n_items, len(state.classes)))), 1)
    likelihood = with_gold(likelihood, state.verdicts)
    prior, by_people = np.log(records.class_shares), state.consensus != NO_LABEL
    answered = np.array([state.count(model) > 0 for model in said]).reshape(-1, state.n_items)
    # Models err alike, so several are taken to be worth one.
    total = sum(said.values(), np.zeros(likelihood.shape))
    logits = prior + total / np.maximum(answered.sum(axis=0), 1)[:, None]

    revised, main = None, _main_models(state, answered)
    reached = np.asarray(answered[main].all(axis=0) & main.any())
    if np.count_nonzero(by_people & reached) >= MIN_LABELLED:
        usable = [own for own, is_main in zip(said.values(), main, strict=True) if is_main]
        clues = [Clue(own, MODEL_ANSWER[0] / len(usable), MODEL_ANSWER[1]) for own in usable]
        plain = np.mean(usable, axis=0)
        for labels, weight in (
            (np.where(by_people, likelihood.argmax(axis=1), NO_LABEL), PEOPLES_MARGIN),
            (np.where(reached, plain.argmax(axis=1), NO_LABEL), MODELS_MARGIN),
        ):
            clues.append(Clue(state.model.held_out_margins(labels, state.classes), *weight))
        revised = correct(prior + plain, prior, clues, likelihood, by_people & reached)
    if revised is not None:
        logits = np.where(reached[:, None], revised, logits)
    chances = with_gold(
        softmax(prior + _pooled(state, records, evidence, logits - prior), axis=1), state.verdicts
    )
    labels = _likeliest(state, chances)
    return Weighing(records, chances, labels, corrected=revised is not None)


def _pooled(
    state: State, records: AnnotatorModel, by_people: Mapping[int, Floats], by_models: Floats
) -> Floats:
    """An item's best source counts in full. Hard items mislead all, so the others count less."""
    evidence = list(by_people.values())
    accuracy = [records.by_source[s].accuracy * (state.count(s) > 0) for s in by_people]
    models = [
        own.accuracy * (state.count(source) > 0)
        for source, own in records.by_source.items()
        if source in state.models
    ]
    evidence.append(by_models)
    accuracy.append(np.max([np.zeros(state.n_items), *models], axis=0))
    is_best = np.arange(len(evidence))[:, None] == np.argmax(accuracy, axis=0)
    total: Floats = np.einsum("si,sic->ic", np.where(is_best, 1, SECOND_OPINION), evidence)
    return total


def _main_models(state: State, answered: Bools) -> Bools:
    """The models that the corrector can count on: a pilot may have tried more than the pool has."""
    unlabelled = state.consensus == NO_LABEL
    unlabelled[state.labels.item[state.labels.selected]] = True
    needed = unlabelled & answered.any(axis=0)
    covered = answered[:, needed if needed.any() else slice(None)].sum(axis=1)
    main: Bools = covered >= MAIN_SHARE * covered.max(initial=0)
    return main


def records_of(state: State, *, by_annotator: bool = False) -> AnnotatorModel:
    """An answer bought out of doubt, and any verdict that followed, would bias a record."""
    answers, gold = state.answers, state.verdicts.copy()
    gold[answers.item[answers.selected]] = NO_LABEL
    said = _said(state, answers.where(~answers.selected), by_annotator)
    return fit_model(said, gold, len(state.classes), state.models)


def said_by_people(state: State) -> Mapping[int, Said]:
    return {
        s: own for s, own in _said(state, state.answers, False).items() if s not in state.models
    }


def _said(state: State, answers: Answers, by_annotator: bool) -> Mapping[int, Said]:
    """For each of the state's sources, its share of the `answers`."""
    shape, found = (state.n_items, len(state.classes)), {}
    for source in sorted(set(np.unique(state.answers.source).tolist()) - {ADJUDICATOR}):
        own = answers.where(answers.source == source)
        cells = np.bincount(own.item * shape[1] + own.label, minlength=shape[0] * shape[1])
        own = own.where(own.annotator != NO_LABEL)
        people = len(np.unique(own.annotator)) if by_annotator else 0
        signed = own.item, own.annotator, own.label
        is_split = people > 1 and fits_in_memory(shape[0], people, shape[1])
        found[source] = Said(cells.reshape(shape), *(signed if is_split else ()))
    return found


def _likeliest(state: State, chances: Floats) -> Ints:
    """Where no model has answered, people's agreement stands, and a class needs a vote to win."""
    by_people, by_model = state.consensus != NO_LABEL, state.has_model_answer
    odds, own = chances.copy(), np.flatnonzero(by_people)
    odds[own, state.consensus[own]] *= 1 + EQUAL_WITHIN  # which has settled its ties by lot
    if state.kind.questions(state.classes) is None:
        odds[state.labels.item, state.labels.label] += ~by_model[state.labels.item]
    settled = (state.verdicts != NO_LABEL) | (by_people & ~by_model & ~state.disagreed)
    labels = np.where(by_people | by_model, odds.argmax(axis=1), NO_LABEL)
    return np.where(settled, state.consensus, labels)
