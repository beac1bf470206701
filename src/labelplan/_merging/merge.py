"""Picks each item's label and says where it came from."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from labelplan._agreement import coefficients
from labelplan._agreement.votes import Votes, ratio
from labelplan._core.arrays import NO_LABEL, Bools, Floats, Ints
from labelplan._core.errors import InputError
from labelplan._core.pilot import Pilot
from labelplan._core.sampling import PICKED, RANDOM, checked_items, measuring_items, picked_items
from labelplan._core.sources import Sources, sources_by_group
from labelplan._core.wording import count, name_class, name_some
from labelplan._encoder.coverage import coverage
from labelplan._features import build_features, feature_reader
from labelplan._kinds import Ordinal
from labelplan._learners import Svm
from labelplan._learners.finetuning import FineTune
from labelplan._merging.choice import (
    BY_RECORDS,
    DAWID_SKENE,
    MAJORITY,
    METHODS,
    choose_method,
    too_little_evidence,
)
from labelplan._merging.spans import about_votes, by_records, choose_for_spans, with_models
from labelplan._state import State, has_features, real_state, weigh
from labelplan._state.svm_model import svm_of
from labelplan._state.weighing import label_weights
from labelplan._strategies import Single, Strategy
from labelplan._training import Trainer

GUESSED = "model", "corrector", "copy", "learner"
_NESTED = "Spans overlap within an answer on {}, where only the longest had a vote."


@dataclass(frozen=True, kw_only=True)
class MergeRequest:
    method: str = "auto"
    strategy: Strategy | None = None  # in place of a method
    sources: Sources = field(default_factory=Sources)  # as the strategy numbers them
    features: str = "auto"
    trainer: Trainer | None = None  # to guess the items without a label; None leaves them out
    seed: int = 0


@dataclass(frozen=True, eq=False)
class Merged:
    """A row for each item that gets a label, in the pilot's order.

    The table's columns are `item`, `label`, `confidence`, `source`, `tie` and `weight`, with
    `task` where the pilot has tasks, and `mean` for ratings. Unless every row is a random item that
    people labelled, `picked` says `random`, `picked`, `checked` or `guessed`.

    `confidence` is the estimated chance that one more annotator would give that label; it is not
    the chance that the label is right. Gold is taken as given and has 1. `source` is `gold`,
    `agreement` (two or more labels, all equal), `vote`, `single`, `model`, `corrector`, `copy` or
    `learner`. `tie` marks items without gold whose leading classes have equally many labels.
    `weight` is below 1 only for a doubtful label that a model or the learner had a part in.
    """

    table: pd.DataFrame
    method: str
    reason: str
    warnings: tuple[str, ...]


def merge_labels(pilot: Pilot, request: MergeRequest | None = None) -> Merged:
    """Gold where there is any, or else what a method or a strategy makes of an item's answers.

    `pilot.items` holds any pool's items too. A method knows sources only by their annotators'
    names, so that no price or option that names one can change a label.
    """
    request, items = request or MergeRequest(), pilot.items
    if request.method not in METHODS:
        choices = ", ".join(METHODS)
        raise InputError(f'There is no method "{request.method}". Choose from: {choices}.')
    votes = Votes.of(pilot)
    wanted = items["item"].isin(pilot.model_labels["item"]) | (request.trainer is not None)
    rows, states = _states(pilot, votes, items[wanted], request)
    rng = np.random.default_rng(request.seed)
    if pilot.kind.is_open and not request.strategy:
        texts = [[*items["text"].iloc[own]] for own in rows]
        method, reason = choose_for_spans(request.method, states, texts)
    else:
        method, reason = choose_method(request.method, request.strategy, votes.tasks, states)
    strategy = request.strategy or (Single() if method == MAJORITY else None)
    merge = _merge_spans if pilot.kind.is_open else _merge_task
    parts = [merge(pilot, *own, strategy, request, rng) for own in zip(rows, states, strict=True)]
    table = _table(pilot, votes, parts)
    if any(part["corrected"].any() for part in parts):
        reason += " A corrector, fitted to people's labels, revised the models' answers."
    elif len(pilot.model_labels) and strategy is None and not pilot.kind.is_open:
        reason += " People have labelled too few of the models' items to fit a corrector."
    due = {*votes.rows.tolist(), *items.index[wanted]}
    warnings = *_warnings(votes, table, len(due) - len(table), method), *_unread(pilot, request)
    if nested := sum(int(part["nests"].sum()) for part in parts if "nests" in part):
        warnings += (_NESTED.format(count(nested, "item")),)
    return Merged(table.reset_index(drop=True), method, reason, warnings)


def _states(
    pilot: Pilot, votes: Votes, others: pd.DataFrame, request: MergeRequest
) -> tuple[list[Ints], list[State]]:
    """For each task, its rows of the items, and its answers. People's items come first."""
    # Those who have no group and only checked, as a batch's "anyone-1" does, have no record to be
    # a source by. They are of the crowd that the batch was dealt to.
    names = pilot.labels["annotator"]
    people = {name for name in names.unique() if ":" in name} or set(names)
    if "step" not in pilot.labels or (pilot.labels["step"][~names.isin(people)] != "recheck").any():
        people = set(names)
    shown = sources_by_group(people, set(pilot.model_labels["annotator"]))
    sources, n_labels = request.sources if request.strategy else shown, len(votes.label_item)
    lots = np.random.default_rng(request.seed).permutation(n_labels) / max(n_labels, 1)
    by_task = others.drop(votes.rows, errors="ignore").sort_values("item").groupby("task").groups
    rows, states = [], []
    for task in votes.tasks:
        more, (own, lots) = (
            by_task.get(task.name, pd.Index([], dtype=int)),
            np.split(lots, [len(task.label_item)]),
        )
        rows.append(np.append(task.rows, more))
        states.append(real_state(pilot, task, own, sources, others["item"][more].tolist()))
    return rows, states


def _merge_task(
    pilot: Pilot,
    rows: Ints,
    state: State,
    strategy: Strategy | None,
    request: MergeRequest,
    rng: np.random.Generator,
) -> pd.DataFrame:
    """By row of the items. `confidence` is given only where it takes more than people's votes."""
    consults = state.models or (strategy and strategy.uses_features)
    if request.trainer is not None or (consults and has_features(pilot)):
        state = _with_features(pilot, rows, state, request, rng)
    labels = np.asarray(strategy.resolve(state)) if strategy else weigh(state).labels
    weights = np.asarray(strategy.weights(state)) if strategy else weigh(state).weights
    source = _origins(state, labels)
    if request.trainer is not None and (labels == NO_LABEL).any():
        labels, source = _completed(pilot, rows, state, labels, weights, source, request.trainer)
    beyond_votes = (state.consensus == NO_LABEL) | state.has_model_answer
    confidence = np.full(len(labels), np.nan)
    if beyond_votes.any():
        chances = _chances(state, labels)
        confidence[beyond_votes] = _confidence(state, labels, chances)[beyond_votes]
        weights = np.where(source == "learner", label_weights(chances, labels), weights)
    return pd.DataFrame(
        {
            "code": labels,
            "label": np.array(state.classes, object)[labels],
            "confidence": confidence,
            "weight": weights,
            "source": source,
            "corrected": strategy is None and weigh(state).corrected,
        },
        rows,
    )


def _merge_spans(
    pilot: Pilot,
    rows: Ints,
    state: State,
    strategy: Strategy | None,
    request: MergeRequest,
    rng: np.random.Generator,
) -> pd.DataFrame:
    """The same for spans, whose answers have no chances and so no corrector."""
    texts = [*pilot.items["text"].iloc[rows]]
    labels = np.asarray(strategy.resolve(state)) if strategy else by_records(state, texts)
    labels = labels if request.strategy else with_models(state, labels, rng)
    found, names = about_votes(state, labels), np.array(state.classes, object)[labels]
    by_vote = (labels == state.consensus) & (strategy is not None)
    return found.set_axis(rows).assign(
        code=labels,
        label=names,
        weight=1.0,
        source=np.where(state.consensus == NO_LABEL, "model", _origins(state, labels)),
        corrected=False,
        tie=found["tie"].to_numpy() & by_vote,
        nests=found["nests"].to_numpy() & (labels != NO_LABEL),
    )


def _with_features(
    pilot: Pilot, rows: Ints, state: State, request: MergeRequest, rng: np.random.Generator
) -> State:
    matrix = build_features(request.features, pilot, [rows])[0]
    texts = pilot.items["text"].iloc[rows]
    groups = np.where(texts == "", -1 - np.arange(len(rows)), pd.factorize(texts)[0])
    return replace(state, model=svm_of(matrix, groups, Svm(), rng))


def _origins(state: State, labels: Ints) -> np.ndarray:
    from_model = np.zeros(state.n_items, bool)
    for model in state.models:
        from_model |= state.answer(model) == labels
    by_people, differs = state.count() > 0, np.zeros(state.n_items, bool)
    differs[state.labels.item[state.labels.label != labels[state.labels.item]]] = True
    kinds = {
        "gold": state.verdicts != NO_LABEL,
        "vote": differs,
        "single": state.count() == 1,
        "agreement": by_people,
        "model": from_model,
    }
    return np.select(list(kinds.values()), list(kinds), "corrector").astype(object)


def _completed(
    pilot: Pilot,
    rows: Ints,
    state: State,
    labels: Ints,
    weights: Floats,
    source: np.ndarray,
    trainer: Trainer,
) -> tuple[Ints, np.ndarray]:
    """An item without a label takes that of its exact copy, or else the learner's guess."""
    content = pilot.items.iloc[rows][["text", "target_start"]].assign(label=labels)
    copied = content.groupby(["text", "target_start"])["label"].transform("max").to_numpy()
    is_copy = (labels == NO_LABEL) & (copied != NO_LABEL) & (content["text"] != "").to_numpy()
    known, rest = (
        np.flatnonzero(labels != NO_LABEL),
        np.flatnonzero((labels == NO_LABEL) & ~is_copy),
    )
    if not len(known):
        raise InputError("No item has a label to learn from. Leave out --strategy or --goal.")
    labels, source = np.where(is_copy, copied, labels), source.copy()
    source[is_copy], source[rest] = "copy", "learner"
    if len(rest):
        names, picked = np.array(state.classes, object)[labels[known]], _picked(pilot)[rows[known]]
        model = trainer.fit(
            pilot, rows[known], [*names], weights[known], picked, sorted(state.classes)
        )
        labels[rest] = pd.Index(state.classes).get_indexer(
            pd.Index(model.labels(pilot, rows[rest]))
        )
    return labels, source


def _picked(pilot: Pilot) -> Bools:
    """The items that are no random sample. Those that checked a model belong to its whole pool."""
    return picked_items(pilot) & ~measuring_items(pilot)


def _chances(state: State, labels: Ints) -> Floats:
    """Of each item's true class, by its answers or else by the SVM."""
    weighing = weigh(state)
    chances = weighing.chances.copy()
    if len(guessed := np.flatnonzero((weighing.labels == NO_LABEL) & (labels != NO_LABEL))):
        chances[guessed] = state.predict_proba(guessed, weighing.labels)
    return chances


def _confidence(state: State, labels: Ints, chances: Floats) -> Floats:
    """The chance that one more person would give the label, by the model of annotators."""
    if len(state.labels.source):
        busiest = int(np.bincount(state.labels.source).argmax())
        chances = chances @ weigh(state).records.by_source[busiest].confusion
    return np.where(state.verdicts == labels, 1.0, chances[np.arange(len(labels)), labels])


def _table(pilot: Pilot, votes: Votes, parts: list[pd.DataFrame]) -> pd.DataFrame:
    columns = ["code", "label", "confidence", "source", "tie", "weight"]
    found = pd.concat(parts or [pd.DataFrame(columns=columns)])
    if not pilot.kind.is_open:  # its votes are of whole answers
        codes = found.loc[votes.rows, "code"].to_numpy(int)
        classes = np.searchsorted(votes.class_task, votes.item_task) + np.maximum(codes, 0)
        by_votes = np.where(votes.gold == classes, 1, label_confidence(votes, classes))
        found = found.assign(
            confidence=found["confidence"].astype(float).fillna(pd.Series(by_votes, votes.rows)),
            tie=found.index.isin(votes.rows[votes.open_ties]),
        )
    found = found[found["code"] != NO_LABEL].sort_index()
    table = pilot.items.loc[found.index, ["item"]].join(found[columns[1:-1]])
    if (pilot.items["task"] != "").any():
        table["task"] = pilot.items.loc[found.index, "task"]
    if isinstance(pilot.kind, Ordinal) and len(table):
        table["mean"] = _mean_ratings(pilot.kind, votes, parts)
    table["weight"] = found["weight"].astype(float)
    reasons = {
        PICKED: _picked(pilot)[found.index],
        "guessed": found["source"].isin(GUESSED).to_numpy(),
        "checked": checked_items(pilot)[found.index],
    }
    if np.any([*reasons.values()]):  # so that no score is ever taken against these rows
        table["picked"] = np.select([*reasons.values()], [*reasons], RANDOM)
    return table


def _mean_ratings(kind: Ordinal, votes: Votes, parts: list[pd.DataFrame]) -> "pd.Series[float]":
    """For a regression. Where an item has gold, or no rating by a person, its label stands in."""
    assert votes.places is not None
    means = ratio(votes.by_item(votes.places[votes.label_class]), votes.size)
    own = pd.concat(
        pd.Series(kind.places(task.classes)[part["code"]], part.index)
        for task, part in zip(votes.tasks, parts, strict=True)
    )
    rated: pd.Series[float] = pd.Series(means, votes.rows)[votes.gold == NO_LABEL]
    return rated.reindex(own.index).fillna(own)


def _lost_classes(votes: Votes, table: pd.DataFrame) -> list[str]:
    tasks, names = table["task"] if "task" in table else np.full(len(table), ""), []
    winners = table["label"].groupby(tasks).unique()
    for task in votes.tasks:
        given = dict.fromkeys(name for own in task.classes for name in task.kind.named_in(own))
        kept = {name for own in winners.get(task.name, ()) for name in task.kind.named_in(own)}
        names += [name_class(task.name, name) for name in given if name not in kept]
    return names


def _warnings(votes: Votes, table: pd.DataFrame, dropped: int, method: str) -> Iterator[str]:
    if names := _lost_classes(votes, table):
        yield (
            f"There is no consensus example of {name_some(names)}. A model trained on these labels "
            "will never predict a class that wins no item."
        )
    if dropped:
        yield f"{method} gives no label to {count(dropped, 'item')}, which are not in the table."
    if guessed := int((table["source"] == "learner").sum()):
        yield f"Nobody labelled {count(guessed, 'item')}, so the learner guessed their labels."
    ties = int(table["tie"].sum())
    if ties and votes.places is not None:
        yield f"The median falls between two ratings on {count(ties, 'item')}, marked as ties."
    elif ties:
        how = "by the annotators' records, or else by lot" if method in BY_RECORDS else "by lot"
        yield (
            f"The vote is tied on {count(ties, 'item')}, settled {how}. Send the rows marked as "
            "ties for re-checking."
        )
    if not votes.has_peers.any() and not votes.has_gold.all():
        yield "No item has two labels, so the confidence of a single label is only a guess."
    if (
        method == DAWID_SKENE
        and not votes.kind.is_open
        and (obstacle := too_little_evidence(votes.tasks))
    ):
        yield f"Dawid-Skene may do worse than majority vote here: {obstacle}."


def _unread(pilot: Pilot, request: MergeRequest) -> tuple[str, ...]:
    """What an encoder that guesses labels could not read."""
    if request.trainer is None:
        return ()
    learner = request.trainer.learner
    reader = learner.reader if isinstance(learner, FineTune) else feature_reader(request.features)
    return coverage(reader, pilot.items["text"].tolist()).warnings if reader else ()


PRIOR_DISAGREEMENT = 4.0  # draws a task's alpha toward the pilot's, with the weight of a few items


def label_confidence(votes: Votes, classes: Ints) -> Floats:
    """For each item, the chance that one more annotator would give it its class in `classes`.

    The chance of being *right* cannot be had from votes alone: annotators share errors, and a
    model that assumes otherwise is all but certain after a few votes.

    Each item's class shares are taken to be Dirichlet about its task's. Alpha estimates the
    correlation of two labels on an item, 1 / (1 + concentration) (Mosimann 1962), and the
    Dirichlet-multinomial's predictive rule does the rest. Without overlap, alpha is set to 0.5.
    """
    sums = coefficients.krippendorff(votes)
    pooled = (sums.observed.sum() + 1) / (sums.expected.sum() + 2)
    noise = (sums.observed + PRIOR_DISAGREEMENT * pooled) / (sums.expected + PRIOR_DISAGREEMENT)
    alpha = np.maximum(1 - noise, 0)[votes.item_task]

    # Add-one smoothing, with room for one class not seen yet, keeps every share below 1.
    labels = np.bincount(votes.label_class, minlength=len(votes.classes)) + 1
    share = (labels / (votes.classes_by_task(labels) + 1)[votes.class_task])[classes]
    support = votes.by_item(votes.label_class == classes[votes.label_item])
    weight = np.maximum(alpha * votes.size + 1 - alpha, 1e-12)
    return np.asarray((alpha * support + (1 - alpha) * share) / weight)
