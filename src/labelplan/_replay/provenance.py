"""An account of an experiment: its set-up, and what it measured, modelled and assumed."""

import shlex
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from labelplan._core.arrays import NO_LABEL
from labelplan._core.basis import Basis, graded
from labelplan._core.content import OWN_PREFIX, columns_with, group_column, named_groups
from labelplan._features import count_copies
from labelplan._kinds import Classes, Ordinal
from labelplan._kinds.tags import flat, spans_in
from labelplan._learners.finetuning import FineTune
from labelplan._replay.encoders import encoder_notes
from labelplan._replay.experiment import Experiment
from labelplan._replay.findings import LIKE_THE_OTHERS, Provenance, Setup
from labelplan._replay.settings import MIN_ITEMS
from labelplan._replay.task_data import ClosedData, TaskData
from labelplan._strategies import adjudicates, most_labels

CIRCULAR_SHARE = 0.95  # of contested items whose gold is the majority
CIRCULAR_ITEMS = 30

ALIKE = 0.15  # kappa within the values of a column, from which it is worth grouping by
_APART = "Each stays on the same side of every split as its original."
_NOT_APART = "The pool repeats the pilot as often, so splits may part them when labels are scored."
_FURTHER = "further labels, drawn from annotators who share some errors"
_SCORED_AGAINST = {
    "gold": "Scores are against gold.",
    "gold and agreed labels": "Scores are against gold on disputes and agreed labels elsewhere.",
    "gold and annotators": "Scores are against gold where there is any ({share:.0%} of items). "
    "Elsewhere they are agreement with the annotators' majority.",
    "annotators": "There is no gold, so scores are agreement with the annotators: each test item's "
    "majority label, with a tie's credit split. They are not accuracy against the truth.",
    "adjudicate": "Scores are against two labels a test item, with disagreements adjudicated.",
    "discard": "Scores are on the test items where two labels agree, which are the easier ones.",
    "single": "Scores are against one annotator's label for each test item.",
}


def setup_of(experiment: Experiment) -> Setup:
    settings = experiment.settings
    return Setup(
        items=len(experiment.pilot.items),
        tasks=len(experiment.tasks),
        features=experiment.features,
        learner=experiment.learner.name,
        metric=settings.metric.name,
        metric_wording=settings.metric.wording,
        kind=settings.kind.name,
        scored_against=_scored_against(experiment),
        trials=settings.trials,
        test_share=settings.test_share,
        seed=settings.seed,
        simulated=settings.simulation is not None,
    )


def provenance_of(experiment: Experiment, shares: Mapping[str, float]) -> dict[str, Provenance]:
    simulated = experiment.settings.simulation is not None
    circular = not simulated and _gold_is_the_majority(experiment.tasks)
    return {
        s.name: Provenance(
            modelled=simulated or shares[s.name] > 0,
            modelled_share=1.0 if simulated else shares[s.name],
            circular=circular and (most_labels(s) > 2 or adjudicates(s)),
        )
        for s in experiment.strategies
    }


def basis_of(
    experiment: Experiment, provenance: Mapping[str, Provenance], unconverged: int, failed: int
) -> Basis:
    setup = setup_of(experiment)
    seen = "the texts" if isinstance(experiment.learner, FineTune) else f"{setup.features} features"
    measured = (
        f"{setup.learner} on {seen}, in {setup.trials} trials that each "
        f"test on {setup.test_share:.0%} of {setup.items:,} items"
        + (f" in {setup.tasks:,} tasks." if setup.tasks > 1 else "."),
        _SCORED_AGAINST[setup.scored_against].format(share=_gold_share(experiment.tasks)),
    )
    copies = _copies(experiment) + _groups(experiment)
    found = Basis(
        measured=(
            "The learner " + measured[0],
            measured[1],
            *_kind(experiment),
            *copies.measured,
            *_picked(experiment),
            *_nested(experiment),
        ),
        modelled=_modelled(experiment, provenance) + _modelled_tests(experiment),
        assumed=_assumed(experiment) + _tolerance(experiment) + _verdicts(experiment),
        warnings=experiment.warnings + copies.warnings + _warnings(provenance, unconverged, failed),
    )
    return found + encoder_notes(experiment.pilot, experiment.settings)


def _kind(experiment: Experiment) -> tuple[str, ...]:
    kind = experiment.settings.kind
    note = f"The task is {kind.name}, so labels are merged by {kind.merging}."
    return () if isinstance(kind, Classes) else (note,)


def _nested(experiment: Experiment) -> tuple[str, ...]:
    answers = experiment.pilot.labels["label"] if experiment.settings.kind.is_open else ()
    lost = sum(len(spans) - len(flat(spans)) for spans in map(spans_in, answers))
    note = f"The learner drops {lost:,} of the labels' spans, which overlap a longer one."
    return (note,) if lost else ()


def _tolerance(experiment: Experiment) -> tuple[str, ...]:
    if not isinstance(kind := experiment.settings.kind, Ordinal):
        return ()
    return (f"Ratings at most {kind.tolerance:g} apart raise no dispute. --tolerance sets that.",)


def _verdicts(experiment: Experiment) -> tuple[str, ...]:
    if experiment.settings.adjudicator_accuracy is None:
        return ()
    is_graded = isinstance(data := experiment.tasks[0], ClosedData) and data.likeness is not None
    lacks_gold = any(map(adjudicates, experiment.strategies)) and _gold_share(experiment.tasks) < 1
    note = (
        "On an item with three labels or more and no gold, a verdict is only as good as they are."
    )
    return (note,) if is_graded and lacks_gold else ()


def _copies(experiment: Experiment) -> Basis:
    found = count_copies(experiment.pilot)
    apart = f"{found.exact:,} items are copies of another and {found.near:,} are near-copies. " + (
        _APART if experiment.settings.copies_apart else _NOT_APART
    )
    templated = (
        f"{found.templated:,} texts follow a template too common to keep on one side of a split, "
        "so the scores hold only for new items that follow it too."
    )
    return Basis(
        measured=(apart,) if found.exact or found.near else (),
        warnings=(templated,) if found.templated else (),
    )


def _groups(experiment: Experiment) -> Basis:
    items = experiment.pilot.items
    if column := group_column(items):
        note = (
            f'The items are in {named_groups(items).max() + 1:,} groups by "{column}". Each stays '
            "on one side of every split, so the scores are for new groups."
        )
        return Basis(measured=(note,))
    likeness = {
        name.removeprefix(OWN_PREFIX): likeness_within(items[name], experiment)
        for name in columns_with(OWN_PREFIX, items)
        if not experiment.settings.kind.is_open
    }
    if max(likeness.values(), default=0) < ALIKE:
        return Basis()
    column = max(likeness, key=likeness.__getitem__)
    warning = (
        f'Items with the same "{column}" tend to have the same label, so the scores hold only for '
        f"values of it that the model has seen. For new ones, add --group {shlex.quote(column)}."
    )
    return Basis(warnings=(warning,))


def likeness_within(cells: "pd.Series[str]", experiment: Experiment) -> float:
    """Kappa for two items with the same value, less three of its standard errors under chance.

    It is 0 for a column with too few values to split by, such as another name for the label.
    """
    pairs = same = by_chance = variance = 0.0
    for data in experiment.tasks:
        values = cells.iloc[data.task.rows].to_numpy(object)
        _, distinct = np.unique(data.copies, return_index=True)
        own = distinct[values[distinct] != ""]
        counts = pd.crosstab(values[own], data.credit[own].argmax(axis=1)).to_numpy(float)
        if len(counts) >= max(MIN_ITEMS, 2 * counts.shape[1]):
            chance = float(np.sum((counts.sum(axis=0) / len(own)) ** 2))
            n = float(counts.sum(axis=1) @ (counts.sum(axis=1) - 1)) / 2
            pairs, same = pairs + n, same + float(np.sum(counts * (counts - 1))) / 2
            by_chance, variance = by_chance + n * chance, variance + n * chance * (1 - chance)
    return (same - by_chance - 3 * variance**0.5) / max(pairs - by_chance, 1)


def _picked(experiment: Experiment) -> tuple[str, ...]:
    count = sum(int(np.count_nonzero(~data.measures)) for data in experiment.tasks)
    note = f"{count:,} items were not chosen at random, so they are trained on and never tested on."
    return (note,) if count else ()


def _gold_share(tasks: Sequence[TaskData]) -> float:
    return float(np.mean(np.concatenate([data.task.gold for data in tasks]) != NO_LABEL))


def _scored_against(experiment: Experiment) -> str:
    share = _gold_share(experiment.tasks)
    if experiment.settings.test_labels != "gold" or share == 1:
        return experiment.settings.test_labels
    if all((data.settled != NO_LABEL).all() for data in experiment.tasks):
        return "gold and agreed labels"
    return "gold and annotators" if share else "annotators"


def _gold_is_the_majority(tasks: Sequence[TaskData]) -> bool:
    matches = []
    for data in tasks:
        task = data.task
        cells = task.label_item.astype(np.int64) * task.n_classes + task.label_class
        cells, counts = np.unique(cells, return_counts=True)
        item, label = np.divmod(cells, task.n_classes)
        clear = (2 * counts > data.n_labels[item]) & (counts < data.n_labels[item])
        matches.append((label == task.gold[item])[clear & (task.gold[item] != NO_LABEL)])
    found = np.concatenate(matches)
    return bool(len(found) >= CIRCULAR_ITEMS and found.mean() >= CIRCULAR_SHARE)


def _modelled(experiment: Experiment, provenance: Mapping[str, Provenance]) -> tuple[str, ...]:
    if experiment.settings.simulation:
        return (experiment.settings.simulation.describe(),)
    lines = []
    for strategy in experiment.strategies:
        if not provenance[strategy.name].modelled:
            continue
        share, lacks = provenance[strategy.name].modelled_share, []
        if experiment.settings.kind.is_open:
            lines.append(
                f"The pilot has all the answers for {strategy.name} on {1 - share:.0%} of items. "
                "Its interval is wider for it."
                + " What it costs and gains on those is scaled up."
                * experiment.settings.scales_up
            )
            continue
        if any(d.n_labels[d.n_labels > 0].min() < most_labels(strategy) for d in experiment.tasks):
            lacks.append(_FURTHER)
        if adjudicates(strategy) and experiment.settings.adjudicator_accuracy is None:
            lacks.append("verdicts, drawn as one more annotator's label")
        elif adjudicates(strategy) and _gold_share(experiment.tasks) < 1:
            lacks.append("verdicts, taken from the item's own majority where it has no gold")
        lines.append(
            f"{strategy.name} needs answers that the pilot lacks on "
            f"{'under 1%' if share < 0.01 else f'{share:.0%}'} of items: "
            f"{'; '.join(lacks or [_FURTHER])}. Its interval is wider for it."
        )
    return tuple(lines)


def _modelled_tests(experiment: Experiment) -> tuple[str, ...]:
    way, tasks = experiment.settings.test_labels, experiment.tasks
    lacks_label = way in ("adjudicate", "discard") and any((d.n_labels == 1).any() for d in tasks)
    lacks_verdict = way == "adjudicate" and any((d.settled == NO_LABEL).any() for d in tasks)
    note = "Test items without a second label or gold take modelled ones."
    return (note,) if lacks_label or lacks_verdict else ()


def _assumed(experiment: Experiment) -> tuple[str, ...]:
    if not any(map(adjudicates, experiment.strategies)):
        return ()
    accuracy = experiment.settings.adjudicator_accuracy
    if accuracy is None:
        return (LIKE_THE_OTHERS,)
    if accuracy < 1:
        return (f"The adjudicator settles {accuracy:.0%} of disputes rightly.",)
    return (
        "The adjudicator is always right (as good as gold), which flatters adjudication. "
        "--adjudicator-accuracy sets a fallible one.",
    )


def _warnings(
    provenance: Mapping[str, Provenance], unconverged: int, failed: int
) -> tuple[str, ...]:
    lines = []
    if circular := [name for name, own in provenance.items() if own.circular]:
        lines.append(
            graded(
                "circular-gold",
                "high",
                "Gold nearly always equals the annotators' majority. If it was made from their "
                f"labels, results for {', '.join(circular)} are circular: they are right by "
                "construction.",
            )
        )
    if unconverged:
        lines.append(
            f"{unconverged:,} fits did not converge, so scores may be low. Scale the features, "
            "or change C or the iteration limit with --learner-params."
        )
    if failed:
        lines.append(
            graded(
                "refused-fits",
                "low",
                f"The learner refused {failed:,} small training sets; "
                "the commonest class was predicted instead.",
            )
        )
    return tuple(lines)
