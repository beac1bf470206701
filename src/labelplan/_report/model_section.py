"""The parts of a plan's report on which model its scores are for."""

from labelplan._core.wording import count, percent
from labelplan._forecast.findings import PlanFindings
from labelplan._forecast.models.findings import ModelScore, StandIn
from labelplan._kinds import Classes
from labelplan._report.model_name import learner_name
from labelplan._report.page import Section, Table


def default_model_note(plan: PlanFindings) -> str:
    """The figure is from `benchmarks/finetuning.py`."""
    is_default = (plan.setup.learner, plan.setup.features) == ("svm", "tfidf")
    if plan.goal != "model" or plan.stand_in or not is_default:
        return ""
    can_tune = plan.setup.kind == Classes.name and plan.setup.tasks == 1
    flag = "--learner finetune" if can_tune else "--features embeddings"
    return (
        "These scores are for a simple model. On three public corpora, a fine-tuned encoder scored "
        f"8 to 17 points higher on the same labels: to plan for a pretrained model, add {flag}, or "
        "give your own model's scores with --anchor."
    )


def stand_in_headline(plan: PlanFindings) -> str:
    if not (found := plan.stand_in):
        return ""
    scores = f"your {count(len(found.scores), 'anchor')}"
    if found.finetunes:
        scores = count(found.finetunes, "real fine-tune")
    return f"The score rests on {scores}, and the ways of spending were compared on a stand-in."


def model_sections(plan: PlanFindings) -> list[Section]:
    if not (found := plan.stand_in):
        return []
    return [Section("The model and its stand-in", [_introduction(found), _scores(found)])]


def _introduction(found: StandIn) -> str:
    return (
        f"The stand-in is {learner_name(found.learner, found.features)}. The forecast follows its "
        "curve, moved onto these scores of the model itself."
    )


def _scores(found: StandIn) -> Table:
    def cells(own: ModelScore) -> list[str]:
        return [
            count(own.items, "item") + (", with errors added" if own.noisy_labels else ""),
            percent(own.measured.value),
            f"{percent(own.measured.low)} to {percent(own.measured.high)}",
            percent(own.stand_in),
        ]

    header = ["Trained on", "Fine-tuned" if found.finetunes else "Your model", "90% range"]
    return Table([*header, "Stand-in"], [cells(own) for own in found.scores])
