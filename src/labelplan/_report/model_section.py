"""The parts of a plan's report on which model its scores are for."""

from labelplan._forecast.calibration_findings import ModelScore, StandIn
from labelplan._forecast.findings import PlanFindings
from labelplan._report.page import Section, Table
from labelplan._report.wording import count, percent


def stand_in_headline(plan: PlanFindings) -> str:
    if not (found := plan.stand_in):
        return ""
    scores = f"your {count(len(found.scores), 'anchor')}"
    if found.finetunes:
        scores = count(found.finetunes, "real fine-tune")
    return f"The level comes from {scores}; the ways of spending were compared on a stand-in."


def model_sections(plan: PlanFindings) -> list[Section]:
    if not (found := plan.stand_in):
        return []
    return [Section("The model and its stand-in", [_introduction(found), _scores(found)])]


def _introduction(found: StandIn) -> str:
    return (
        f"The stand-in is {found.learner} on {found.features} features. The forecast follows its "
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
