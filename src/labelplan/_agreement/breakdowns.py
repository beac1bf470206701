"""Agreement by task, class and annotator."""

import numpy as np

from labelplan._agreement import coefficients
from labelplan._agreement.findings import (
    AnnotatorAgreement,
    ClassAgreement,
    TaskAgreement,
    TaskMeans,
)
from labelplan._agreement.intervals import share_bounds
from labelplan._agreement.votes import Votes, defined, ratio
from labelplan._core.arrays import NO_LABEL, Floats


def by_task(votes: Votes) -> list[TaskAgreement]:
    observed = coefficients.raw(votes).by_task()
    alpha = coefficients.krippendorff(votes).by_task()
    kappa = coefficients.fleiss(votes).by_task()
    ac1 = coefficients.gwet(votes).by_task()
    gold = coefficients.against_gold(votes).by_task()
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
    judged = np.bincount(votes.gold[votes.label_item[votes.has_gold]], minlength=len(labels))
    gold = ratio(votes.by_class(votes.equals_gold), judged)
    won = _items_of_class(votes, (votes.leads & ~votes.open_ties[votes.label_item]) / votes.support)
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
    gold = ratio(votes.by_annotator(votes.equals_gold), judged)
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


def _items_of_class(votes: Votes, credit: Floats) -> Floats:
    """Each class's items: by gold, and by each label's credit where there is no gold."""
    by_gold = np.bincount(votes.gold[votes.gold != NO_LABEL], minlength=len(votes.classes))
    return by_gold + votes.by_class(credit * ~votes.has_gold)


def _mean(values: list[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return sum(known) / len(known) if known else None
