"""What `agreement` finds. Field names are JSON keys; shares are fractions; None is undefined."""

from dataclasses import dataclass

from labelplan._core.intervals import Estimate
from labelplan._kinds.tags import Span

MOST_ROWS = 500  # of tasks, of classes and of annotators


@dataclass(frozen=True)
class TaskMeans:
    """The study's table 10.1: each figure is a mean over the tasks that have it."""

    observed_agreement: float | None
    gold_agreement: float | None
    commonest_class_share: float | None
    classes: float | None


@dataclass(frozen=True)
class TaskAgreement:
    task: str
    items: int
    labels: int
    classes: int
    items_with_two_or_more: int
    observed_agreement: float | None
    krippendorff_alpha: float | None
    fleiss_kappa: float | None
    gwet_ac1: float | None
    gold_agreement: float | None
    commonest_class_share: float  # of items: by gold, or by their labels where there is none


@dataclass(frozen=True)
class ClassAgreement:
    task: str
    label: str
    labels: int
    share: float  # of its task's labels
    items_won: int  # items where it is gold or, without gold, has the most labels outright
    peer_agreement: float | None  # how often another label on the same item is this class too
    krippendorff_alpha: float | None  # this class against the rest of its task
    gold_agreement: float | None  # of the labels on items whose gold is this class


@dataclass(frozen=True)
class AnnotatorAgreement:
    annotator: str
    labels: int
    labels_with_peers: int
    peer_agreement: float | None
    labels_with_gold: int
    gold_agreement: float | None
    lean: float | None = None  # of ratings: the points above the mean of an item's other labels


@dataclass(frozen=True)
class PairAgreement:
    first: str
    second: str
    items: int  # that both labelled
    observed_agreement: float
    cohen_kappa: float | None
    weighted_kappa: float | None = None  # of ratings


@dataclass(frozen=True)
class Example:
    item: str
    text: str  # shortened where long


@dataclass(frozen=True)
class Confusion:
    """Two classes that annotators give to the same items."""

    task: str
    first: str
    second: str
    items: int
    share: float  # of all disagreement
    examples: tuple[Example, ...]


@dataclass(frozen=True)
class SharedErrors:
    """Two labels drawn from an item with gold: how often they are the same wrong class."""

    items: int
    observed: float
    if_independent: float
    share_of_agreements: float | None  # how often gold contradicts two labels that agree
    effective_items: float | None = None  # fewer than `items` where they are weighted


@dataclass(frozen=True)
class OverusedClass:
    label: str
    share: float  # of the source's labels
    expected: float  # the share that gold, or other people, give it on the same items


@dataclass(frozen=True)
class MissedClass:
    """Counts are fractions where an item has several labels, or several judges."""

    task: str
    label: str
    items: float  # that gold, or other people, give this class
    found: float  # of those, the ones that the source gives it too


@dataclass(frozen=True)
class SourceAgreement:
    source: str
    is_model: bool
    annotators: int
    labels: int
    items_judged: int
    against: str  # "gold" or "other people", whose own errors then count against the source
    accuracy: float | None
    low: float | None  # a 90% interval
    high: float | None
    overused: tuple[OverusedClass, ...]
    price: float | None
    baseline: float | None = None  # the accuracy of each task's best constant answer, judged alike
    missed: MissedClass | None = None  # the class that it most surely misses most often


@dataclass(frozen=True)
class SpanAgreement:
    """Of a type, an annotator, a model or a task. A model's pairwise F1 is with people."""

    name: str
    answers: int  # for a type, those that give it
    spans: int
    pairwise_f1: Estimate | None = None
    pairwise_f1_overlap: Estimate | None = None
    gold_f1: Estimate | None = None  # of exact matches, as the next two are
    gold_precision: float | None = None
    gold_recall: float | None = None


@dataclass(frozen=True)
class Disagreements:
    """Counts over every pair of annotators on every item."""

    missed: int  # spans left without a partner in the other's answer
    boundary: int  # pairs of spans of one type that overlap and are not equal
    type: int  # pairs of overlapping spans of different types


@dataclass(frozen=True)
class Marks:
    annotators: tuple[str, ...]  # who marked the sentence alike, with "gold" among them
    spans: tuple[Span, ...]  # in the item's whole text


@dataclass(frozen=True)
class DisputedSentence:
    item: str
    start: int  # of `text`, in the item's
    text: str
    marks: tuple[Marks, ...]


@dataclass(frozen=True)
class SpanFindings:
    spans: int  # that people marked
    empty_answers: int  # which say that there is nothing to mark
    nested: int  # spans that share a character with another in their answer
    left_out_of_tags: int  # those of them that a tag for each token cannot hold
    disagreements: Disagreements
    gold_f1: Estimate | None
    by_type: tuple[SpanAgreement, ...]  # commonest first
    by_annotator: tuple[SpanAgreement, ...]  # most surely at odds with peers first, as the next two
    by_model: tuple[SpanAgreement, ...]
    by_task: tuple[SpanAgreement, ...]
    disputes: tuple[DisputedSentence, ...]


@dataclass(frozen=True, kw_only=True)
class AgreementFindings:
    """Agreement over a whole pilot.

    With several tasks, a coefficient is one minus the disagreement observed over that expected by
    chance *within each task*, both summed over tasks. Telling tasks apart earns no credit.
    """

    rating: str = ""  # good, tentative, poor, unclear (too little evidence) or undefined
    verdict: str = ""
    explanations: tuple[str, ...] = ()

    items: int  # with a label
    labels: int
    annotators: int
    tasks: int
    classes: int  # in labels or gold, summed over tasks
    items_with_two_or_more: int

    # The mean over those items of the share of label pairs that agree.
    observed_agreement: float | None = None
    krippendorff_alpha: float | None = None
    alpha_low: float | None = None  # a 90% interval
    alpha_high: float | None = None
    alpha_width: float  # the width asked for
    extra_items_for_width: int | None = None  # to label twice, roughly
    fleiss_kappa: float | None = None  # where the items of each task have equally many labels
    cohen_kappa: float | None = None  # where there are exactly two annotators
    gwet_ac1: float | None = None

    # `krippendorff_alpha` and its interval go by the kind's distances. The other coefficients
    # above, and those against gold, count only equal answers as agreeing.
    kind: str = "classes"
    nominal_alpha: float | None = None  # where another alpha is given too
    ordinal_alpha: float | None = None  # where the labels are ratings, or look like them
    weighted_kappa: float | None = None  # the mean of `by_pair`, weighted by shared items
    tolerance: float | None = None
    within_tolerance: float | None = None  # raw agreement, with near misses counted in

    # For spans these take the place of every coefficient and list, which are then None or empty.
    # F1 is twice the matches over the spans of both annotators, summed over pairs and items.
    pairwise_f1: Estimate | None = None
    pairwise_f1_overlap: Estimate | None = None  # spans of one type match if they overlap
    spans: SpanFindings | None = None

    items_with_gold: int  # and a label
    gold_coverage: str  # none, disputes, some or all
    # How every figure against gold was reached: "fair" gold is counted as it is, gold that favours
    # disputes or agreements is "weighted", and "biased" gold is too thin to weight, so gives None.
    gold_sample: str = "fair"
    gold_agreement: float | None = None  # the share of labels that equal gold
    shared_errors: SharedErrors | None = None
    task_means: TaskMeans = TaskMeans(None, None, None, None)

    by_task: tuple[TaskAgreement, ...] = ()  # lowest alpha first
    by_class: tuple[ClassAgreement, ...] = ()  # most disputed labels first
    by_annotator: tuple[AnnotatorAgreement, ...] = ()  # most surely at odds with peers first
    by_pair: tuple[PairAgreement, ...] = ()  # most shared items first
    confusions: tuple[Confusion, ...] = ()  # largest share first
    by_source: tuple[SourceAgreement, ...] = ()
    tasks_left_out: int = 0
    classes_left_out: int = 0
    annotators_left_out: int = 0
    pairs_left_out: int = 0  # among the annotators who were paired
    annotators_not_paired: int = 0  # pairs are formed among the busiest only
    confusions_left_out: int = 0
