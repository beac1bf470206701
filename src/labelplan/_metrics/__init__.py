"""Metrics: how a learner's predictions are scored."""

from labelplan._core.errors import check_choice
from labelplan._metrics.accuracy import Accuracy
from labelplan._metrics.f1 import MacroF1
from labelplan._metrics.protocol import Metric, Predicted, Reference

__all__ = ["METRICS", "Accuracy", "Metric", "Predicted", "Reference", "make_metric"]

METRICS: tuple[Metric, ...] = (Accuracy(), MacroF1())


def make_metric(choice: str | Metric) -> Metric:
    if isinstance(choice, Metric):
        return choice
    known = {metric.name: metric for metric in METRICS}
    check_choice("metric", choice, known)
    return known[choice]
