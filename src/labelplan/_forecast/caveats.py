"""What a plan's reader must know before trusting it."""

from labelplan._core.basis import Basis, graded
from labelplan._core.prices import rough
from labelplan._forecast.findings import PlanFindings
from labelplan._replay.findings import LIKE_THE_OTHERS

# The back-test's range.
TESTED_REACH = 16
TESTED_ITEMS = 200
TESTED_LEARNER = "svm"
# Other kinds than classes have a smaller back-test, benchmarks/kinds.py.
TESTED_KINDS = {"ordinal": "weighted-kappa", "multi-label": "micro-f1", "spans": "span-f1"}
TESTED_KIND_REACH = 8
_OVERALL = ("accuracy", "macro-f1")
TESTED_METRICS = {  # by features
    "tfidf": (*_OVERALL, "balanced-accuracy", "f1", "average-precision", "recall"),
    **dict.fromkeys(("window", "embeddings", "tfidf+embeddings", "numbers", "vectors"), _OVERALL),
}
STAGE_REACH = 4
NEAR_FLOOR = 0.01
NOTABLE_CEILING = 0.98


def caveats(plan: PlanFindings) -> Basis:
    return Basis(modelled=_modelled(plan), assumed=_assumed(plan), warnings=_warnings(plan))


def on_the_adjudicator(plan: PlanFindings) -> tuple[str, ...]:
    """The assumption that `next` and `status` repeat, as it can decide what they advise."""
    return (LIKE_THE_OTHERS,) if LIKE_THE_OTHERS in plan.basis.assumed else ()


def is_beyond_testing(reach: float) -> bool:
    return reach > TESTED_REACH * 1.05


def _modelled(plan: PlanFindings) -> tuple[str, ...]:
    lines = [
        "Scores at your budget are a forecast: the learning that the pilot shows, drawn toward a "
        "prior and flattening as it goes on, plus the worth of each strategy's better labels."
    ]
    if plan.goal == "model" and plan.signal and plan.signal.ceiling < NOTABLE_CEILING:
        lines.append(
            f"The test labels are noisy, so no model can score over about "
            f"{plan.signal.ceiling:.0%} against them, going by the annotators' agreement."
        )
    if plan.maps or plan.flips:
        lines.append("What would change the answer comes from that forecast, not from new trials.")
    return tuple(lines)


def _assumed(plan: PlanFindings) -> tuple[str, ...]:
    lines = ["New items and annotators are like the pilot's."]
    if plan.from_scratch:
        lines.append("The final model trains on new items only.")
    else:
        lines.append("The pilot's merged labels also train the final model, at no cost.")
    if plan.pool is None:
        lines.append("There are as many unlabelled items as you can pay for. --pool sets a limit.")
    if plan.setup.tasks > 1:
        lines.append(
            f"The budget is split evenly among the {plan.setup.tasks:,} tasks, "
            "and scores are the mean over them."
        )
    is_shown = any(own.label_accuracy for own in plan.strategies.values())
    if plan.setup.scored_against == "annotators" and not plan.overlap_advice:
        lines.append(
            "Without gold, label accuracy is inferred from agreement, "
            "taking a quarter of the agreement beyond chance to be shared error. "
            "If annotators are often wrong together, labels are much worse than that: "
            "have an expert check 100 random items."
        )
    elif plan.risk and not (plan.maps or is_shown) and plan.setup.kind == "classes":
        lines.append(
            "The gold is too little, or too much on disputes, to show how often labels are right, "
            "so no label accuracy is given. Have an expert check 100 random items."
        )
    return tuple(lines)


def _warnings(plan: PlanFindings) -> tuple[str, ...]:
    best, items, lines = plan.strategies[plan.recommended], plan.setup.items, []
    if items < TESTED_ITEMS:
        lines.append(
            graded(
                "small-pilot",
                "high",
                f"{items} items cannot support an extrapolation: the forecast was tested on "
                f"pilots of {TESTED_ITEMS} or more. Take it as a rough guide, and label more "
                "before committing.",
            )
        )
    if is_beyond_testing(plan.reach):
        stage = best.cost * STAGE_REACH / plan.reach
        lines.append(
            graded(
                "beyond-testing",
                "high",
                f"This plan reaches {plan.reach:,.0f} times the pilot's items, and the forecast "
                f"was tested up to {TESTED_REACH} times. Spend in stages: about {rough(stage)} "
                "first, then plan again with those labels.",
            )
        )
    if (
        plan.goal == "model"
        and plan.learns
        and plan.signal
        and plan.pilot_score.value < plan.signal.floor + NEAR_FLOOR
    ):
        lines.append(
            graded(
                "no-better-than-a-guess",
                "high",
                "The pilot's model ranks items better than chance, but scores no better than a "
                f"guess that ignores them ({plan.signal.floor:.0%}). "
                + (
                    "If rare classes matter, try --metric macro-f1 or f1:CLASS."
                    if plan.setup.metric == "accuracy"
                    else "Other --features may do more than more labels."
                ),
            )
        )
    if untested := _untested(plan):
        lines.append(
            graded(
                "untested",
                "low",
                f"The forecast was not back-tested with {' or '.join(untested)}, so its scores may "
                "be further off than their ranges say.",
            )
        )
    if not (best.labels or best.items or best.held_back) and not (
        plan.target and plan.target.reachable and plan.budget == best.cost
    ):
        cause = "The pool is empty" if plan.pool == 0 else "The budget is too small"
        lines.append(graded("buys-nothing", "high", f"{cause}, so this plan buys no label."))
    if rivals := [other for other in plan.other_models if not other.agrees]:
        lines += [
            graded(
                "depends-on-model",
                "high",
                f"The answer depends on the model: {other.learner} on {other.features} features "
                f"clearly prefers {other.recommended}. Plan with the model that you will train.",
            )
            for other in rivals
        ]
    return tuple(lines)


def _has_several_sources(plan: PlanFindings) -> bool:
    return len(plan.source_prices) > 1 or bool(plan.sources and plan.sources.free_labels)


def _untested_for_kind(plan: PlanFindings) -> list[str]:
    setup, tasks = plan.setup, f"{plan.setup.kind} tasks"
    if setup.kind not in TESTED_KINDS:
        return [tasks]
    beyond = {
        f"under {setup.metric}": setup.metric != TESTED_KINDS[setup.kind],
        f"on {setup.features} features": setup.features not in ("tfidf", "tokens"),
        "from several sources": _has_several_sources(plan),
        "whose items are picked": plan.pick != "random",
        f"past {TESTED_KIND_REACH} times the pilot": plan.reach > TESTED_KIND_REACH * 1.05,
    }
    ways = [way for way, applies in beyond.items() if applies]
    return [f"{tasks} {', '.join(ways)}"] if ways else []


def _untested(plan: PlanFindings) -> list[str]:
    setup, uses = plan.setup, []
    if setup.anchored:
        uses.append("anchors")
    if plan.goal == "labels" and setup.metric != "accuracy":
        uses.append("labels as the goal under a metric other than accuracy")
    if setup.learner != TESTED_LEARNER:
        uses.append("this learner")
    if setup.kind != "classes":
        uses += _untested_for_kind(plan)
    elif setup.features not in TESTED_METRICS:
        if not (plan.stand_in and plan.stand_in.finetunes):  # then they are the learner's own
            uses.append(f"{setup.features} features")
    elif setup.metric.partition(":")[0] not in TESTED_METRICS[setup.features]:
        uses.append(f"the metric {setup.metric} on {setup.features} features")
    if _has_several_sources(plan):  # their own back-test has pools that run out, but one metric
        if setup.metric != "accuracy" and setup.kind == "classes":
            uses.append("sources under a metric other than accuracy")
    elif plan.pool and any(own.items >= plan.pool for own in plan.strategies.values()):
        uses.append("a pool that runs out")
    return uses
