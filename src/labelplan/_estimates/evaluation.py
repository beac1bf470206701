"""The work of `evaluate`: how good each model's answers are, by gold or people's labels."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
import pandas as pd

from labelplan._core.arrays import Bools
from labelplan._core.basis import Basis
from labelplan._core.errors import InputError
from labelplan._core.intervals import Estimate
from labelplan._core.names import class_key
from labelplan._core.wording import count
from labelplan._estimates.design import Design
from labelplan._estimates.population import Population, holds, kind_spelling
from labelplan._estimates.shares import Gap, check_has_sample, members_by, sample_basis, whose
from labelplan._estimates.strata import FEWEST_LABELS, Strata, strata_of
from labelplan._merging import MergeRequest, merge_labels

FEWEST_SHARED = 20  # items that two people labelled, from which a judge is set beside one
AS_GOOD = 0.05  # the most that a judge may surely lose to a person, and still replace them
MOST_PAIRED = 12  # models of which every two get a gap; with more, each is set beside the best


@dataclass(frozen=True)
class ClassScores:
    """None is undefined: the precision of a class that is never given, for example."""

    items: int  # of the class, in the sample
    precision: Estimate | None
    recall: Estimate | None
    f1: Estimate | None


@dataclass(frozen=True)
class Scores:
    items: int  # in the sample, that the model has answered
    accuracy: Estimate
    baseline: float  # the accuracy of the best constant answer
    beats_baseline: bool  # the whole interval of the paired gap is above 0
    by_class: dict[str, ClassScores]
    confusion: dict[str, dict[str, float]]  # [true][given] items of the sample, as weighted


@dataclass(frozen=True)
class BesidePerson:
    """How often the model, and one person, agree with the item's other people."""

    items: int
    model: Estimate
    person: Estimate
    gap: Estimate
    can_replace: bool | None  # None if the sample cannot tell


@dataclass(frozen=True)
class ModelScores(Scores):
    groups: dict[str, Scores]
    beside_person: BesidePerson | None


@dataclass(frozen=True, kw_only=True)
class EvaluationFindings:
    """Field names are JSON keys."""

    level: float
    items: int
    against: str
    by: str | None
    models: dict[str, ModelScores]  # the most accurate first
    gaps: tuple[Gap, ...]  # in accuracy, on the items that both have answered
    basis: Basis


@dataclass(frozen=True, eq=False)
class _Judging:
    """Arrays have an entry for each sampled item."""

    population: Population
    strata: Strata
    truth: np.ndarray
    level: float

    def design(self, answered: Bools, members: Bools | None = None) -> Design:
        """The scores are for such items in general, and not for this pool alone."""
        population = self.population
        kept = {name: getattr(population, name)[answered] for name in ("sample", "stands_for")}
        part = replace(population, rows=population.rows[answered], **kept)
        found = Design.of(part, self.strata, members, finite=False)
        return replace(found, used=np.flatnonzero(answered)[found.used])

    def scores(self, given: np.ndarray, members: Bools | None = None) -> Scores:
        design, right = self.design(given != "", members), 1.0 * (given == self.truth)
        table = pd.DataFrame(
            {"true": self.truth[design.used], "given": given[design.used], "share": design.weights}
        )
        # Each task has a constant answer of its own.
        tasks = self.population.items["task"].to_numpy(object)[self.population.rows]
        shares = table.groupby([tasks[design.used], "true"])["share"].sum()
        usual = dict(shares.groupby(level=0).idxmax().tolist())
        constant = 1.0 * (pd.Series(tasks).map(usual).to_numpy() == self.truth)
        cells = table.groupby(["true", "given"])["share"].sum() * len(table)
        return Scores(
            items=len(table),
            accuracy=design.means(right[:, None], self.level)[0],
            baseline=float(design.weights @ constant[design.used]),
            beats_baseline=(design.paired_gap(right, constant, self.level).low or 0) > 0,
            by_class=self._by_class(design, given),
            confusion={
                str(true): {str(key[1]): round(n, 6) for key, n in zip(own.index, own, strict=True)}
                for true, own in cells.groupby(level=0)
            },
        )

    def _by_class(self, design: Design, given: np.ndarray) -> dict[str, ClassScores]:
        codes, answers = pd.factorize(np.append(self.truth, given))
        kind = self.population.pilot.kind
        classes = kind.classes_of(sorted({*self.truth[design.used], *given[design.used]}))
        is_true, is_given = np.split(holds(list(answers), classes, kind)[codes].T > 0, 2, axis=1)
        found = {}
        for name, true, said in zip(classes, is_true, is_given, strict=True):
            hits, anywhere = true & said, np.ones(len(true), bool)
            # A hit needs the model to give the class, but some chance of one is always left.
            could_hit = said if said[design.used].any() else anywhere
            could_miss = ~said if (~said)[design.used].any() else anywhere
            precision, recall, overlap = (
                design.ratio(hits, among, np.array([could_hit, could]), self.level)
                for among, could in ((said, said), (true, could_miss), (true | said, anywhere))
            )
            found[name] = ClassScores(int(true[design.used].sum()), precision, recall, _f1(overlap))
        return found

    def beside_person(self, given: np.ndarray, beats_baseline: bool) -> BesidePerson | None:
        """Each of an item's people is left out in turn, and the model meets the same others."""
        population = self.population
        ids, labels = population.items["item"].iloc[population.rows], population.labels
        place = pd.Index(ids).get_indexer(pd.Index(labels["item"]))
        sizes = np.bincount(place, minlength=len(ids))
        shared = (sizes > 1) & (given != "")
        if np.count_nonzero(population.stands_for[shared]) < FEWEST_SHARED:
            return None
        alike = labels.groupby(["item", "label"])["item"].transform("size").to_numpy() - 1
        person = np.bincount(place, alike, len(ids)) / np.maximum(sizes * (sizes - 1), 1)
        model = (
            np.bincount(place, labels["label"].to_numpy(object) == given[place], len(ids)) / sizes
        )
        design = self.design(shared)
        gap = design.paired_gap(model, person, self.level)
        is_worse = (gap.high or 0) < 0 and gap.value < -AS_GOOD
        is_as_good = (gap.low or 0) > -AS_GOOD
        verdict = False if is_worse or not beats_baseline else True if is_as_good else None
        both = design.means(np.column_stack([model, person]), self.level)
        return BesidePerson(len(design.used), both[0], both[1], gap, verdict)


def evaluate_models(
    population: Population, answers: pd.DataFrame, by: "pd.Series[str] | None", level: float
) -> EvaluationFindings:
    """`answers` has the `item`, `annotator` and `label` of every model that is to be scored."""
    check_has_sample(population)
    ids = population.items["item"].iloc[population.rows]
    sampled = replace(population.pilot.take(ids), labels=population.labels)
    sampled = replace(sampled, model_labels=sampled.model_labels[:0])
    merged = merge_labels(sampled, MergeRequest(method="majority")).table.set_index("item")
    truth = ids.map(merged["label"]).to_numpy(object)
    # Strata only undo a stratified draw here, so a random sample gives the textbook figures.
    strata = strata_of(population) if population.sample.any() else Strata.whole(population)
    judging = _Judging(population, strata, truth, level)
    members, notes = members_by(population, by)
    given, warnings = _answers_on_sample(population, answers)
    models = {}
    for name, own in given.items():
        overall = judging.scores(own)
        answered = population.rows[(own != "") & (population.stands_for > 0)]
        models[name] = ModelScores(
            **vars(overall),
            groups={
                group: judging.scores(own, theirs)
                for group, theirs in members.items()
                if theirs[answered].sum() >= FEWEST_LABELS
            },
            beside_person=judging.beside_person(own, overall.beats_baseline),
        )
    models = dict(sorted(models.items(), key=lambda pair: -pair[1].accuracy.value))
    with_gold = int((population.items["gold"].iloc[population.rows] != "").sum())
    against = "gold" if with_gold == len(ids) else "gold and people" if with_gold else "people"
    basis = sample_basis(population, strata) + _on_truth(population, with_gold) + notes
    return EvaluationFindings(
        level=level,
        items=population.n_drawn,
        against=against,
        by=None if by is None else str(by.name),
        models=models,
        gaps=_gaps(judging, {name: given[name] for name in models}),
        basis=basis + Basis(warnings=warnings),
    )


def _answers_on_sample(
    population: Population, answers: pd.DataFrame
) -> tuple[dict[str, np.ndarray], tuple[str, ...]]:
    """Each model's answers as people spell them, and "" where it has none."""
    ids, kind = population.items["item"].iloc[population.rows], population.pilot.kind
    known = population.pilot.distinct_answers
    spelled = {class_key(name): name for name in known}
    given, warnings = {}, []
    for name, own in answers.groupby("annotator"):
        written = ids.map(own.drop_duplicates("item").set_index("item")["label"]).astype(object)
        meant = {
            one: spelled.get(class_key(one)) or kind.among(one, known) or kind_spelling(one, kind)
            for one in written.dropna().unique()
        }
        labels = written.map(meant).astype(object).fillna("").to_numpy(object)
        answered = int(np.count_nonzero((labels != "") & (population.stands_for > 0)))
        if answered >= FEWEST_LABELS:
            given[str(name)] = labels
        if lacking := population.n_drawn - answered:
            how = "is scored on the rest" if str(name) in given else "is left out"
            warnings.append(
                f"{name} has no answer for {count(lacking, 'labelled item')}, and {how}."
            )
        if meant and not set(meant.values()) & set(known):
            raise InputError(
                f'None of the answers of {name}, such as "{next(iter(meant))}", is a class that '
                f'people gave, such as "{known[0]}". Spell the classes alike, or use --rename.'
            )
    if not given:
        raise InputError(
            "No model has answered the items that people labelled. List its labels after the "
            "pilot, or give --predictions FILE with the same ids."
        )
    return given, tuple(warnings)


def _gaps(judging: _Judging, given: Mapping[str, np.ndarray]) -> tuple[Gap, ...]:
    pairs, found = list(combinations(given, 2)), []
    for first, second in pairs if len(given) <= MOST_PAIRED else pairs[: len(given) - 1]:
        both = (given[first] != "") & (given[second] != "")
        if np.count_nonzero(judging.population.stands_for[both]) >= FEWEST_LABELS:
            a, b = (1.0 * (given[name] == judging.truth) for name in (first, second))
            gap = judging.design(both).paired_gap(a, b, judging.level)
            found.append(Gap(first, second, None, gap.value, gap.low, gap.high))
    return tuple(found)


def _f1(overlap: Estimate | None) -> Estimate | None:
    """F1 rises with Jaccard's index J, which is a share, as 2J / (1 + J)."""
    if overlap is None:
        return None
    ends = np.array([overlap.value, overlap.low, overlap.high], float)
    return Estimate(*(2 * ends / (1 + ends)).tolist())


def _on_truth(population: Population, with_gold: int) -> Basis:
    if with_gold == len(population.rows):
        return Basis(measured=("An answer is right where it equals gold.",))
    note = (
        f"An answer is right where it equals the majority label of {whose(population)}"
        + (f", or gold on the {with_gold:,} items that have it" if with_gold else "")
        + ". People's own errors count against a model, so its true accuracy is probably higher."
    )
    return Basis(assumed=(note,))
