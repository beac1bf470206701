"""What all of an item's answers say of its class, by each source's record and a corrector."""

import pickle
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from hashlib import blake2b
from itertools import compress
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
from scipy.special import softmax

from labelplan._annotators import AnnotatorModel, Said, fit_model, fits_in_memory, with_gold
from labelplan._core.arrays import NO_LABEL, Bools, Floats, Ints
from labelplan._core.sources import ADJUDICATOR
from labelplan._kinds.protocol import joint_chances
from labelplan._state.corrector import MOST_ITEMS, Clue, correct, keeping_shares
from labelplan._state.state import Answers, State

# Priors on the corrector's weights, as in `Clue`. At their means it trusts a model as far as its
# record says, and more where the model is sure.
MODEL_ANSWER = (1.0, 0.4)
CONFIDENCE = (0.4, 0.4, 0.5)  # some models state the chance of one class, whatever they answer
PEOPLES_MARGIN = (0.5, 0.5)
MODELS_MARGIN = (0.0, 0.5)
BIAS = (0.0, 0.0, 0.5)
SECOND_OPINION = 0.75  # assumed: the weight of any source but an item's best
EQUAL_WITHIN = 1e-6  # rounding in sums must not settle a tie
MOST_PANELS = 4  # the commonest sets of models that have answered an item, which get a corrector
LEAST_LEAD = 1e-4  # so that no label is thrown away
MIN_LABELLED = 20  # by people, below which nothing can be learnt of a model's habits


@dataclass(frozen=True, eq=False)
class Weighing:
    records: AnnotatorModel
    chances: Floats  # [item, class]
    labels: Ints  # the likeliest class, or NO_LABEL for an item without an answer
    corrected: bool  # whether there were labels enough for a corrector
    weights: Floats  # of the labels, in training


# A strategy asks once to choose its checks and once to resolve.
_WEIGHED: WeakKeyDictionary[State, Weighing] = WeakKeyDictionary()


def weigh(state: State) -> Weighing:
    """Sources' answers are combined by Bayes' rule, after a corrector has revised the models'."""
    if state not in _WEIGHED:
        questions = state.kind.questions(state.classes)
        _WEIGHED[state] = _weigh(state) if questions is None else _weigh_parts(state, questions)
    return _WEIGHED[state]


def _weigh_parts(state: State, questions: Bools) -> Weighing:
    parts = [_weigh(part) for part in state.by_part()]
    chances = joint_chances(questions, [own.chances for own in parts])
    return _weighing(state, records_of(state), chances, any(own.corrected for own in parts))


def _weighing(state: State, records: AnnotatorModel, chances: Floats, corrected: bool) -> Weighing:
    labels = _likeliest(state, chances)
    weights = np.where(state.has_model_answer, label_weights(chances, labels), 1.0)
    return Weighing(records, chances, labels, corrected, weights)


def label_weights(chances: Floats, labels: Ints) -> Floats:
    """The root of each label's lead over the next likeliest class.

    The lead itself would leave so little weight in all that the learner underfits.
    """
    each, others = np.arange(len(labels)), chances.copy()
    others[each, labels] = 0
    leads = chances[each, labels] - others.max(axis=1)
    weights: Floats = np.sqrt(leads.clip(LEAST_LEAD)).round(3)
    return weights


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

    waiting = np.ones(state.n_items, bool)
    for panel in _panels(state, answered):
        reached = np.asarray(answered[panel].all(axis=0))
        if len(rows := np.flatnonzero(by_people & reached)) >= MIN_LABELLED:
            own = {model: said[model] for model in compress(said, panel)}
            clues = _clues(state, own, reached, likelihood, rows)
            revised = correct(prior, clues, state.model.matrix(), likelihood, rows)
            logits[reached & waiting] = revised[reached & waiting]
            waiting &= ~reached
    chances = softmax(prior + _pooled(state, records, evidence, logits - prior), axis=1)
    if not waiting.all():
        chances[~waiting] = keeping_shares(chances[~waiting], _drift(state, chances))
    return _weighing(state, records, with_gold(chances, state.verdicts), not waiting.all())


def _drift(state: State, chances: Floats) -> Floats:
    """How many times commoner each class is among people's labels than is believed of their items.

    Without gold, a noisy crowd's habits look like the classes' shares, and the fit drifts.
    """
    labels = state.labels.where(~state.labels.selected)
    if np.count_nonzero(state.verdicts != NO_LABEL) >= MIN_LABELLED:
        return np.ones(len(state.classes))
    given = np.bincount(labels.label, minlength=len(state.classes))
    drift: Floats = (given + 1) / (chances[labels.item].sum(axis=0) + 1)
    return drift


def _panels(state: State, answered: Bools) -> list[Bools]:
    """The sets of models that have answered the items in doubt, the largest first.

    A pilot may have tried more models than the pool has, and a corrector cannot count on those.
    """
    in_doubt = state.consensus == NO_LABEL
    in_doubt[state.labels.item[state.labels.selected]] = True
    in_doubt &= state.has_model_answer
    own = answered[:, in_doubt if in_doubt.any() else state.has_model_answer]
    commonest = Counter(map(bytes, own.T)).most_common(MOST_PANELS)
    return sorted((np.frombuffer(panel, bool) for panel, _ in commonest), key=sum, reverse=True)


def _clues(
    state: State, said: Mapping[int, Floats], reached: Bools, likelihood: Floats, rows: Ints
) -> list[Clue]:
    """`said` has the evidence of each model that has answered every item `reached`."""
    plain = np.where(reached, np.mean([*said.values()], axis=0).argmax(axis=1), NO_LABEL)
    clues = [
        Clue(np.ones(likelihood.shape), *BIAS),
        Clue(state.model.held_out_margins(plain, state.classes), *MODELS_MARGIN),
    ]
    for model, evidence in said.items():
        clues.append(Clue(evidence, MODEL_ANSWER[0] / len(said), MODEL_ANSWER[1]))
        if (sureness := _sureness(state, model)).any():
            clues.append(Clue(sureness, CONFIDENCE[0] / len(said), *CONFIDENCE[1:]))
    if len(rows) > MOST_ITEMS:  # then the SVM brings in what the rest of people's labels teach
        labels = np.where(state.consensus == NO_LABEL, NO_LABEL, likelihood.argmax(axis=1))
        clues.append(Clue(state.model.held_out_margins(labels, state.classes), *PEOPLES_MARGIN))
    return clues


def _sureness(state: State, model: int) -> Floats:
    """As [item, class]: the rank of the model's confidence among its like answers, standardised.

    Ranks serve a stated "0.9" and a log-probability of 0.9999 alike.
    """
    own = state.answers.where((state.answers.source == model) & ~np.isnan(state.answers.confidence))
    found = np.zeros((state.n_items, len(state.classes)))
    if len(own.item):
        alike = pd.Series(own.confidence).groupby(own.label)
        places = alike.rank() / (alike.transform("size") + 1)
        found[own.item, own.label] = np.sqrt(12) * (places - 0.5)
    return found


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


_LAST_FIT: dict[bytes, AnnotatorModel] = {}


def records_of(state: State, *, by_annotator: bool = False) -> AnnotatorModel:
    """An answer bought out of doubt, and any verdict that followed, would bias a record."""
    answers, gold = state.answers, state.verdicts.copy()
    gold[answers.item[answers.selected]] = NO_LABEL
    said = _said(state, answers.where(~answers.selected), by_annotator)
    # Checks leave all this as it was, so each round of them would fit the same model again.
    key = blake2b(pickle.dumps((said, gold, state.models))).digest()
    if (found := _LAST_FIT.get(key)) is None:
        found = fit_model(said, gold, len(state.classes), state.models)
        _LAST_FIT.clear()
        _LAST_FIT[key] = found
    return found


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
