"""Metrics: how a learner's predictions are scored."""

from labelplan._core.errors import InputError, check_range
from labelplan._kinds import UNSTATED, Kind, MultiLabel, Ordinal, Spans
from labelplan._metrics.classes import (
    F1,
    Accuracy,
    AveragePrecision,
    BalancedAccuracy,
    MacroF1,
    RecallAtPrecision,
)
from labelplan._metrics.kinds import (
    Closeness,
    MicroF1,
    OneOfSetF1,
    SetMacroF1,
    SpanF1,
    WeightedKappa,
)
from labelplan._metrics.protocol import Confusion, Metric, Predicted, Reference

__all__ = [
    "METRIC_NAMES",
    "Accuracy",
    "Confusion",
    "Metric",
    "Predicted",
    "Reference",
    "make_metric",
]

MIN_PRECISION = 0.5  # where none is given; the metric's wording states it


def _metrics(positive: str, min_precision: float, kind: Kind = UNSTATED) -> list[Metric]:
    if isinstance(kind, Spans):
        return [SpanF1()]
    if isinstance(kind, MultiLabel):
        return [MicroF1(), SetMacroF1(), OneOfSetF1(positive), Accuracy()]
    return [
        *((WeightedKappa(kind), Closeness(kind)) if isinstance(kind, Ordinal) else ()),
        Accuracy(),
        BalancedAccuracy(),
        MacroF1(),
        F1(positive),
        AveragePrecision(positive),
        RecallAtPrecision(positive, min_precision),
    ]


METRIC_NAMES = tuple(metric.name for metric in _metrics("CLASS", MIN_PRECISION))


def make_metric(
    choice: str | Metric, min_precision: float | None = None, kind: Kind = UNSTATED
) -> Metric:
    """`choice` is one of METRIC_NAMES, with a class in place of CLASS, or a metric."""
    check_range("min_precision", min_precision, 0, 1)
    if isinstance(choice, Metric):
        metric = choice
    else:
        precision = MIN_PRECISION if min_precision is None else min_precision
        metric = _named(str(choice), precision, kind)
    if min_precision not in (None, getattr(metric, "min_precision", None)):
        raise InputError(
            f"--min-precision does not apply to {metric.wording}. "
            "Leave it out, or give --metric recall:CLASS."
        )
    return metric


def _named(name: str, min_precision: float, kind: Kind) -> Metric:
    family, _, positive = (part.strip() for part in name.partition(":"))
    wanted = family.lower().replace("_", "-") + (f":{positive}" if positive else "")
    for metric in _metrics(positive or "CLASS", min_precision, kind):
        if metric.name == wanted:
            return metric
    names = ", ".join(metric.name for metric in _metrics("CLASS", min_precision, kind))
    hints = [
        f" That one needs --kind {other.name}."
        for other in (Ordinal(), MultiLabel(), Spans())
        if wanted not in METRIC_NAMES and wanted in (m.name for m in _metrics("CLASS", 0, other))
    ]
    raise InputError(f'--metric is "{name}", but must be one of: {names}.{"".join(hints)}')
