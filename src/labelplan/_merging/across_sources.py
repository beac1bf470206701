"""One label an item where sources differ, a model has answered, or a pool must be covered."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from labelplan._agreement.votes import Votes
from labelplan._agreement.wording import count_items
from labelplan._core.arrays import NO_LABEL, Floats, Ints, Matrix
from labelplan._core.errors import InputError
from labelplan._core.pilot import Pilot
from labelplan._core.roster import MOST_SOURCES, Member, Roster
from labelplan._core.sources import PEOPLE
from labelplan._core.task import Task, split_tasks
from labelplan._merging.choice import too_little_evidence
from labelplan._merging.dawid_skene import fits_in_memory
from labelplan._merging.merge import Merged
from labelplan._state import State, Weighing, has_features, real_state, records_of, weigh
from labelplan._strategies import Strategy

WEIGHED = "weighed"
OWN_RECORD = 50  # labels, from which an annotator can be judged apart from the rest
MOST_TASKS = 20  # the largest, which are enough to compare sources
CLEAR = 3  # standard errors between two sources' accuracies


@dataclass(frozen=True, kw_only=True)
class MergeRequest:
    roster: Roster
    strategy: Strategy | None = None
    features: str = "auto"
    learner: Any = None  # that guesses the items without a label; None leaves them out
    seed: int = 0


def roster_by_annotator(pilot: Pilot) -> Roster:
    """The busiest annotators as a source each, where a vote is too small to outweigh a poor one."""
    counts = pilot.labels["annotator"].value_counts().sort_index()
    busiest = counts[counts >= OWN_RECORD].nlargest(MOST_SOURCES).index
    if not len(busiest) or too_little_evidence(split_tasks(pilot)) is None:
        return Roster()
    rest = Member(PEOPLE, tuple(counts.index.difference(busiest)))
    return Roster((*(Member(name, (name,)) for name in busiest), rest))


def sources_differ(pilot: Pilot, roster: Roster) -> bool:
    """Whether the pilot clearly shows one source of people to be better than another."""
    right, judged = np.zeros((2, len(roster.members)))
    tasks = sorted(split_tasks(pilot), key=lambda task: -task.n_items)[:MOST_TASKS]
    if not roster.names_people or not all(map(fits_in_memory, tasks)):
        return False
    for task in tasks:
        state = real_state(pilot, task, np.zeros(len(task.label_item)), roster)
        has_judge = (state.count() > 1) | (state.verdicts != NO_LABEL)
        for source, record in records_of(state).by_source.items():
            items = np.count_nonzero(has_judge & (state.count(source) > 0))
            right[source] += items * record.accuracy
            judged[source] += items
    accuracy, n = right[judged > 0] / judged[judged > 0], judged[judged > 0]
    variance = accuracy * (1 - accuracy) / n
    gaps = accuracy[:, None] - accuracy
    return bool((gaps > CLEAR * np.sqrt(variance[:, None] + variance)).any())


def merge_across_sources(pilot: Pilot, request: MergeRequest) -> Merged:
    """`pilot.items` holds any pool's items too."""
    items, rng = pilot.items, np.random.default_rng(request.seed)
    wanted = items["item"].isin(pilot.model_labels["item"]) | (request.learner is not None)
    by_task = items[wanted].sort_values("item").groupby("task").groups
    parts, corrected = [], False
    for task in split_tasks(pilot):
        others = pd.Index(by_task.get(task.name, []), dtype=int).difference(
            task.rows.tolist(), False
        )
        part, weighing = _merge_task(pilot, task, others.to_numpy(), request, rng)
        parts.append(part)
        corrected |= weighing.corrected
    table = pd.concat(parts).sort_index()
    if (items["task"] != "").any():
        table["task"] = items["task"]
    lost = int(wanted.sum() - wanted[table.index].sum())
    method = request.strategy.name if request.strategy else WEIGHED
    reason = _reason(request, bool(len(pilot.model_labels)), corrected)
    warnings = (*_warnings(table, lost), *_unread(pilot, request))
    return Merged(table.reset_index(drop=True), method, reason, warnings)


def _unread(pilot: Pilot, request: MergeRequest) -> tuple[str, ...]:
    """What an encoder that guesses labels could not read."""
    if request.learner is None:
        return ()
    from labelplan._encoder.coverage import coverage
    from labelplan._features import feature_reader
    from labelplan._learners.finetuning import FineTune

    learner = request.learner
    reader = learner.reader if isinstance(learner, FineTune) else feature_reader(request.features)
    return coverage(reader, pilot.items["text"].tolist()).warnings if reader else ()


def _merge_task(
    pilot: Pilot, task: Task, others: Ints, request: MergeRequest, rng: np.random.Generator
) -> tuple[pd.DataFrame, Weighing]:
    rows, ids = np.append(task.rows, others), pilot.items["item"]
    lots = rng.random(len(task.label_item))
    state = real_state(pilot, task, lots, request.roster, ids.iloc[others].tolist())
    consults = state.models or (request.strategy and request.strategy.uses_features)
    matrix = None
    if request.learner is not None or (consults and has_features(pilot)):
        state, matrix = _with_features(pilot, rows, state, request, rng)
    weighing = weigh(state)
    labels = np.asarray(request.strategy.resolve(state)) if request.strategy else weighing.labels
    source = _origins(state, labels)
    if request.learner is not None and (labels == NO_LABEL).any():
        labels, source = _completed(pilot, rows, matrix, state, labels, source, request)
    table = pd.DataFrame(
        {
            "item": ids.iloc[rows],
            "label": np.array(task.classes, object)[labels],
            "confidence": _confidence(state, weighing, labels),
            "source": source,
            "tie": _ties(task, state, weighing),
        }
    )
    return table[labels != NO_LABEL], weighing


def _with_features(
    pilot: Pilot, rows: Ints, state: State, request: MergeRequest, rng: np.random.Generator
) -> tuple[State, Matrix]:
    from labelplan._features import build_features
    from labelplan._learners import Svm
    from labelplan._state.svm_model import svm_of

    matrix = build_features(request.features, pilot, [rows])[0]
    texts = pilot.items["text"].iloc[rows]
    groups = np.where(texts == "", -1 - np.arange(len(rows)), pd.factorize(texts)[0])
    return replace(state, model=svm_of(matrix, groups, Svm(), rng)), matrix


def _origins(state: State, labels: Ints) -> np.ndarray:
    from_model = np.zeros(state.n_items, bool)
    for model in state.models:
        from_model |= state.answer(model) == labels
    by_people, overruled = state.count() > 0, labels != state.consensus
    kinds = {
        "gold": state.verdicts != NO_LABEL,
        "vote": by_people & (state.disagreed | overruled),
        "single": state.count() == 1,
        "agreement": by_people,
        "model": from_model,
    }
    return np.select(list(kinds.values()), list(kinds), "corrector").astype(object)


def _completed(
    pilot: Pilot,
    rows: Ints,
    matrix: Matrix,
    state: State,
    labels: Ints,
    source: np.ndarray,
    request: MergeRequest,
) -> tuple[Ints, np.ndarray]:
    """An item without a label takes that of its exact copy, or else the learner's guess."""
    from labelplan._learners import TrainingSchedule, for_kind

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
    learner = for_kind(request.learner, state.kind, [state.classes])
    source[is_copy], source[rest] = "copy", "learner"
    if len(rest):
        inputs = learner.prepare(content["text"].to_numpy(object) if learner.takes_text else matrix)
        schedule = TrainingSchedule(known, labels[known], np.array([len(known)]))
        labels[rest] = learner.predict(inputs, [schedule], rest, classes=state.classes).classes[
            0, 0
        ]
    return labels, source


def _confidence(state: State, weighing: Weighing, labels: Ints) -> Floats:
    """As without sources, the chance that one more person would give the label."""
    chances = weighing.chances
    if len(guessed := np.flatnonzero((weighing.labels == NO_LABEL) & (labels != NO_LABEL))):
        chances = chances.copy()
        chances[guessed] = state.predict_proba(guessed, weighing.labels)
    if len(state.labels.source):
        busiest = int(np.bincount(state.labels.source).argmax())
        chances = chances @ weighing.records.by_source[busiest].confusion
    return np.where(state.verdicts == labels, 1.0, chances[np.arange(len(labels)), labels])


def _ties(task: Task, state: State, weighing: Weighing) -> np.ndarray:
    """The items without gold on which people's votes are level."""
    if task.outcomes() is not None:
        others = np.zeros(state.n_items - task.n_items, bool)
        return np.append(Votes.of_tasks([task]).open_ties, others)
    counts = np.zeros(weighing.chances.shape, int)
    np.add.at(counts, (state.labels.item, state.labels.label), 1)
    level = (counts == counts.max(axis=1, keepdims=True)).sum(axis=1) > 1
    return np.asarray(level & state.disagreed & (state.verdicts == NO_LABEL))


def _reason(request: MergeRequest, has_models: bool, corrected: bool) -> str:
    if request.strategy:
        return f"They were resolved as the strategy {request.strategy.name} does."
    reason = "Each source was weighed by its record, against gold or else other people's labels."
    if corrected:
        return f"{reason} Held-out labels showed that a corrector improves the model's answers."
    return f"{reason} Held-out labels did not show a corrector to help." if has_models else reason


def _warnings(table: pd.DataFrame, lost: int) -> Iterator[str]:
    if lost:
        yield (
            f"{count_items(lost)} got no label and are not in the table: the strategy gives them "
            "none, or nobody has labelled any item of their task."
        )
    if guessed := int((table["source"] == "learner").sum()):
        yield f"Nobody labelled {count_items(guessed)}, so their labels are the learner's guesses."
