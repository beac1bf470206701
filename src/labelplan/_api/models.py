"""The options that cannot go with a fine-tuned learner."""

from collections.abc import Mapping
from typing import Any

from labelplan._core.errors import InputError
from labelplan._learners.finetuning import finetuned_model


def check_model_options(options: Mapping[str, Any]) -> None:
    if not finetuned_model(options.get("learner")):
        return
    if options.get("anchor"):
        raise InputError(
            "--learner finetune measures its own scores, so it cannot be given with --anchor. "
            "For a model that you trained, keep the anchors and use --features frozen."
        )
    if options.get("compare_features"):
        raise InputError(
            "--learner finetune reads the texts itself, so --compare-features would change "
            "nothing. To compare it with the SVM, use --compare-learners svm."
        )
