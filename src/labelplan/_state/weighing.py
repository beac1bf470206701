"""What all of an item's answers say of its class, when each source is weighed by its record."""

from collections.abc import Mapping
from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np
from scipy.special import softmax

from labelplan._annotators import Records, fit_records, with_gold
from labelplan._core.arrays import NO_LABEL, Bools, Floats, Ints
from labelplan._core.sources import ADJUDICATOR
from labelplan._kinds.questions import joint_chances
from labelplan._state.corrector import Clue, correct
from labelplan._state.state import Answers, State

# Priors on the corrector's weights, as (mean, spread). At its means it trusts a model as far as its
# record says, and leans a little on the features.
MODEL_ANSWER = (1.0, 0.4)
PEOPLES_MARGIN = (0.5, 0.7)
MODELS_MARGIN = (0.0, 0.5)
SECOND_OPINION = 0.75  # assumed: the weight of any source but an item's best
MAIN_SHARE = 0.9  # of the items that the busiest model has answered
MIN_LABELLED = 20  # by people, below which nothing can be learnt of a model's habits


@dataclass(frozen=True, eq=False)
class Weighing:
    records: Records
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
    by_model = np.any([state.count(model) > 0 for model in state.models], axis=0)
    labels = _likeliest(state, chances, state.consensus != NO_LABEL, by_model)
    return Weighing(records_of(state), chances, labels, any(own.corrected for own in parts))


def _weigh(state: State) -> Weighing:
    records, counts = records_of(state), _counts(state, state.answers)
    likelihood = softmax(records.evidence(people_counts(state), state.n_items), axis=1)
    likelihood = with_gold(likelihood, state.verdicts)
    prior, by_people = np.log(records.class_shares), state.consensus != NO_LABEL
    said = {s: records.by_source[s].evidence(own) for s, own in counts.items() if s in state.models}
    answered = np.array([state.count(model) > 0 for model in said]).reshape(-1, state.n_items)
    # Models err alike, so several are taken to be worth one.
    total = sum(said.values(), np.zeros(likelihood.shape))
    logits = prior + total / np.maximum(answered.sum(axis=0), 1)[:, None]

    revised, main = None, _main_models(state, answered)
    reached = np.asarray(answered[main].all(axis=0) & main.any())
    if np.count_nonzero(by_people & reached) >= MIN_LABELLED:
        answers = [own for own, is_main in zip(said.values(), main, strict=True) if is_main]
        clues = [Clue(own, MODEL_ANSWER[0] / len(answers), MODEL_ANSWER[1]) for own in answers]
        plain = np.mean(answers, axis=0)
        for labels, weight in (
            (np.where(by_people, likelihood.argmax(axis=1), NO_LABEL), PEOPLES_MARGIN),
            (np.where(reached, plain.argmax(axis=1), NO_LABEL), MODELS_MARGIN),
        ):
            clues.append(Clue(state.model.held_out_margins(labels, state.classes), *weight))
        revised = correct(prior + plain, prior, clues, likelihood, by_people & reached)
    if revised is not None:
        logits = np.where(reached[:, None], revised, logits)
    chances = with_gold(
        softmax(prior + _pooled(state, records, logits - prior), axis=1), state.verdicts
    )
    labels = _likeliest(state, chances, by_people, answered.sum(axis=0) > 0)
    return Weighing(records, chances, labels, corrected=revised is not None)


def _pooled(state: State, records: Records, by_models: Floats) -> Floats:
    """An item's best source counts in full. Hard items mislead all, so the others count less."""
    counts = people_counts(state)
    evidence = [records.by_source[source].evidence(own) for source, own in counts.items()]
    accuracy = [records.by_source[s].accuracy * own.any(axis=1) for s, own in counts.items()]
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


def records_of(state: State) -> Records:
    """An answer bought out of doubt, and any verdict that followed, would bias a record."""
    answers, gold = state.answers, state.verdicts.copy()
    gold[answers.item[answers.selected]] = NO_LABEL
    counts = _counts(state, answers.where(~answers.selected))
    return fit_records(counts, gold, len(state.classes), state.models)


def people_counts(state: State) -> Mapping[int, Ints]:
    counts = _counts(state, state.answers)
    return {source: own for source, own in counts.items() if source not in state.models}


def _counts(state: State, answers: Answers) -> Mapping[int, Ints]:
    """For each of the state's sources, its share of the `answers` as [item, class]."""
    shape = state.n_items, len(state.classes)
    cells = answers.item * shape[1] + answers.label
    return {
        source: np.bincount(cells[answers.source == source], minlength=np.prod(shape)).reshape(
            shape
        )
        for source in np.unique(state.answers.source).tolist()
        if source != ADJUDICATOR
    }


def _likeliest(state: State, chances: Floats, by_people: Bools, by_model: Bools) -> Ints:
    """People's own verdict stands where they agree and no model has answered."""
    settled = (state.verdicts != NO_LABEL) | (by_people & ~by_model & ~state.disagreed)
    labels = np.where(by_people | by_model, chances.argmax(axis=1), NO_LABEL)
    return np.where(settled, state.consensus, labels)
