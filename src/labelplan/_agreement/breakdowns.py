"""Agreement by task, class, annotator and pair of annotators, and on each class of a set."""

from dataclasses import replace

import numpy as np

from labelplan._agreement import coefficients
from labelplan._agreement.findings import (
    AgreementFindings,
    AnnotatorAgreement,
    ClassAgreement,
    Confusion,
    Example,
    PairAgreement,
    TaskAgreement,
    TaskMeans,
)
from labelplan._agreement.votes import Votes, defined, ratio, sum_by
from labelplan._core.arrays import NO_LABEL, Floats, Ints
from labelplan._core.content import readable
from labelplan._core.intervals import share_bounds
from labelplan._core.pilot import Pilot
from labelplan._core.task import Task

MOST_PAIRED = 200  # annotators: the work grows with the square of this
MOST_PAIRS = 200
MOST_CONFUSIONS = 10
EXAMPLES = 3
EXAMPLE_LENGTH = 300


def by_task(votes: Votes) -> list[TaskAgreement]:
    observed = coefficients.raw(votes).by_task()
    alpha = coefficients.alpha(votes).by_task()
    kappa = coefficients.fleiss(votes).by_task()
    ac1 = coefficients.gwet(votes).by_task()
    gold = coefficients.against_gold(votes, votes.item_weights(by_task=True)).by_task()
    items, paired = (votes.items_by_task(votes.size >= least) for least in (1, 2))
    commonest = np.zeros(len(votes.tasks))
    class_items = _items_of_class(votes, 1 / votes.size[votes.label_item])
    np.maximum.at(commonest, votes.class_task, class_items)
    return [
        TaskAgreement(
            task=votes.tasks[n].name,
            items=int(items[n]),
            labels=len(votes.tasks[n].label_item),
            classes=votes.tasks[n].n_classes,
            items_with_two_or_more=int(paired[n]),
            observed_agreement=defined(observed[n]),
            krippendorff_alpha=defined(alpha[n]),
            fleiss_kappa=defined(kappa[n]),
            gwet_ac1=defined(ac1[n]),
            gold_agreement=defined(gold[n]),
            commonest_class_share=float(commonest[n] / votes.tasks[n].n_items),
        )
        for n in np.argsort(alpha, kind="stable")
    ]


def task_means(tasks: list[TaskAgreement]) -> TaskMeans:
    return TaskMeans(
        observed_agreement=_mean([task.observed_agreement for task in tasks]),
        gold_agreement=_mean([task.gold_agreement for task in tasks]),
        commonest_class_share=_mean([task.commonest_class_share for task in tasks]),
        classes=_mean([task.classes for task in tasks]),
    )


def by_class(votes: Votes) -> list[ClassAgreement]:
    every = np.ones(len(votes.label_item))
    labels, share = votes.by_class(every), votes.class_shares(every)
    paired, dissent = votes.by_class(votes.has_peers), votes.by_class(votes.dissent)
    n = votes.classes_by_task(paired)[votes.class_task]
    peers = 1 - ratio(dissent, paired)
    alpha = 1 - ratio(dissent * (n - 1), paired * (n - paired))
    gold = _found_of_gold(votes)
    won = _items_won(votes)
    return [
        ClassAgreement(
            task=votes.tasks[votes.class_task[c]].name,
            label=votes.classes[c],
            labels=int(labels[c]),
            share=float(share[c]),
            items_won=round(won[c]),
            peer_agreement=defined(peers[c]),
            krippendorff_alpha=defined(alpha[c]),
            gold_agreement=defined(gold[c]),
        )
        for c in np.lexsort((-labels, -dissent))
    ]


def by_annotator(votes: Votes) -> list[AnnotatorAgreement]:
    labels = np.bincount(votes.label_annotator)
    paired, judged = votes.by_annotator(votes.has_peers), votes.by_annotator(votes.has_gold)
    peers = 1 - ratio(votes.by_annotator(votes.dissent), paired)
    weights = votes.label_weights(votes.label_annotator)
    gold = ratio(votes.by_annotator(weights * votes.equals_gold), votes.by_annotator(weights))
    # By upper bounds, so that one unlucky label does not put a newcomer at the top.
    order = np.lexsort((share_bounds(gold, judged)[1], share_bounds(peers, paired)[1]))
    return [
        AnnotatorAgreement(
            annotator=votes.annotators[a],
            labels=int(labels[a]),
            labels_with_peers=int(paired[a]),
            peer_agreement=defined(peers[a]),
            labels_with_gold=int(judged[a]),
            gold_agreement=defined(gold[a]),
        )
        for a in order
    ]


def by_pair(votes: Votes) -> tuple[tuple[PairAgreement, ...], int]:
    """The pairs who share the most items, among the busiest annotators, and how many more do."""
    from scipy import sparse

    busiest = np.sort(np.argsort(-votes.by_annotator(votes.has_peers), kind="stable")[:MOST_PAIRED])
    cells = (votes.label_annotator, votes.label_item)
    shape = (len(votes.annotators), len(votes.rows))
    answers = sparse.csr_array((votes.label_class + 1, cells), shape=shape)[busiest]
    worked = answers.sign()
    shared = np.triu((worked @ worked.T).toarray(), 1)
    firsts, seconds = shared.nonzero()
    listed = np.argsort(-shared[firsts, seconds], kind="stable")[:MOST_PAIRS]
    pairs = []
    for a, b in zip(firsts[listed], seconds[listed], strict=True):
        own, other = answers[[a]], answers[[b]]
        _, i, j = np.intersect1d(own.indices, other.indices, True, return_indices=True)
        names = votes.annotators[busiest[a]], votes.annotators[busiest[b]]
        pairs.append(_compare(votes, names, own.data[i] - 1, other.data[j] - 1))
    return tuple(pairs), len(firsts) - len(pairs)


def _compare(votes: Votes, names: tuple[str, str], first: Ints, second: Ints) -> PairAgreement:
    places, weighted = votes.places, None
    if places is not None:
        weighted = coefficients.weighted_kappa(votes, places, first, second).pooled()
    return PairAgreement(
        *names,
        items=len(first),
        observed_agreement=float(np.mean(first == second)),
        cohen_kappa=coefficients.cohen(votes, first, second).pooled(),
        weighted_kappa=weighted,
    )


def confusions(pilot: Pilot, votes: Votes) -> tuple[tuple[Confusion, ...], int]:
    """The largest cells of the coincidence matrix (Krippendorff 2004), and how many more exist."""
    from scipy import sparse

    counts = votes.counts()
    weighted = counts.multiply(1 / np.maximum(votes.size - 1, 1)[:, None])
    cells = sparse.triu(counts.T @ weighted, 1, format="coo")
    found = []
    for cell in np.lexsort((cells.col, cells.row, -cells.data))[:MOST_CONFUSIONS]:
        a, b = cells.row[cell], cells.col[cell]
        both = counts[:, [a]].multiply(counts[:, [b]]).tocoo()
        evenest = both.row[np.lexsort((both.row, -both.data / votes.size[both.row] ** 2))]
        first, second = sorted([votes.classes[a], votes.classes[b]])
        found.append(
            Confusion(
                task=votes.tasks[votes.class_task[a]].name,
                first=first,
                second=second,
                items=len(evenest),
                share=float(cells.data[cell] / cells.data.sum()),
                examples=_examples(pilot, votes.rows[evenest[:EXAMPLES]]),
            )
        )
    return tuple(found), int(cells.nnz) - len(found)


def _examples(pilot: Pilot, rows: Ints) -> tuple[Example, ...]:
    items = pilot.items.iloc[rows]
    return tuple(
        Example(item, text if len(text) <= EXAMPLE_LENGTH else text[: EXAMPLE_LENGTH - 3] + "...")
        for item, text in zip(items["item"], map(readable, items["text"]), strict=True)
    )


def _found_of_gold(votes: Votes) -> Floats:
    """For each class, the share of labels that are right on the items where it is gold."""
    weights, judged = votes.item_weights(by_task=True)[votes.label_item], votes.has_gold
    total = sum_by(votes.gold[votes.label_item[judged]], weights[judged], len(votes.classes))
    if votes.gold_is_selective:  # a check of the agreed items may have missed a rare class
        total *= votes.by_class(votes.label_weights(votes.label_class)) > 0
    return ratio(votes.by_class(weights * votes.equals_gold), total)


def _items_won(votes: Votes) -> Floats:
    if not votes.tasks or votes.tasks[0].outcomes() is None:
        wins = votes.leads & ~votes.open_ties[votes.label_item]
        return _items_of_class(votes, wins / votes.support)
    merged = [(t.merged_shares()[t.gold == NO_LABEL] == 1).sum(axis=0) for t in votes.tasks]
    won: Floats = np.concatenate(merged) + _items_of_class(votes, np.zeros(len(votes.label_item)))
    return won


def _items_of_class(votes: Votes, credit: Floats) -> Floats:
    """Each class's items: by gold, and by each label's credit where there is no gold."""
    by_gold = np.bincount(votes.gold[votes.gold != NO_LABEL], minlength=len(votes.classes))
    return by_gold + votes.by_class(credit * ~votes.has_gold)


def _mean(values: list[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return sum(known) / len(known) if known else None


def with_class_figures(found: AgreementFindings, votes: Votes) -> AgreementFindings:
    """Rows and counts are of classes, and no longer of the distinct answers."""
    by_task = {task.name: _classes(task) for task in votes.tasks}
    rows = [row for own in by_task.values() for row in own]
    tasks = [replace(own, classes=len(by_task[own.task])) for own in found.by_task]
    return replace(
        found,
        classes=len(rows),
        by_class=tuple(sorted(rows, key=lambda row: -row.labels * (1 - (row.peer_agreement or 0)))),
        by_task=tuple(tasks),
        task_means=task_means(tasks),
    )


def _classes(task: Task) -> list[ClassAgreement]:
    rows = []
    for name, part in zip(task.kind.classes_of(task.classes), task.by_question(), strict=False):
        both = by_class(Votes.of_tasks([part]))
        rows += [replace(row, label=name) for row in both if row.label == part.classes[1]]
    return rows
