"""From options to an experiment's prices, settings, workers and pool."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from numbers import Integral
from typing import Any

from labelplan._agreement.scale import with_scale_warning
from labelplan._annotators import Simulation
from labelplan._api.defaults import with_defaults
from labelplan._api.io import seed_of
from labelplan._api.option import subset
from labelplan._api.sources import features_for_goal, pilot_and_pool, roster_of, with_sources
from labelplan._batch.candidates import Candidates, find_candidates
from labelplan._core.basis import Basis
from labelplan._core.errors import InputError, check_range
from labelplan._core.model_labels import keeping_models
from labelplan._core.money import money
from labelplan._core.pilot import Pilot, Reading
from labelplan._core.prices import Prices
from labelplan._core.roster import Roster
from labelplan._core.sources import NamedPrices
from labelplan._core.task import split_tasks
from labelplan._forecast.measure.measuring import TEST_SHARE, default_trials
from labelplan._forecast.request import LABELS
from labelplan._kinds import Classes, kind_of
from labelplan._learners import make_learner
from labelplan._learners.finetuning import FineTune
from labelplan._metrics import make_metric
from labelplan._picks import make_pick
from labelplan._readers import PilotInput, read
from labelplan._replay.settings import Settings, Workers

_SIMULATE = ("simulate", "simulate_shared", "simulate_hard", "simulate_bias")
_UNITS = {
    "label_price": "a label",
    "adjudication_price": "an adjudication",
    "item_price": "an item",
}


def _own(options: Mapping[str, Any], record: Any) -> dict[str, Any]:
    return subset(options, (field.name for field in fields(record)))


@dataclass(frozen=True, eq=False)
class PricedPilot:
    pilot: Pilot  # with the labels of the models that have a price
    pool: Pilot | None
    roster: Roster
    prices: NamedPrices
    options: Mapping[str, Any]  # with the defaults that depend on the pilot
    basis: Basis  # those, and the prices that were measured or assumed

    def result_fields(self, findings: Any) -> dict[str, Any]:
        """The findings' fields, with what was read and what the prices were."""
        return dict(vars(findings)) | {
            "reading": self.pilot.reading,
            "prices": Prices(**_own(vars(self.prices), Prices)),
            "source_prices": {own.name: own.price for own in self.prices.named},
        }


def priced_pilot(pilot: PilotInput, options: Mapping[str, Any]) -> PricedPilot:
    found, pool = pilot_and_pool(pilot, options)
    found, roster = with_scale_warning(found), roster_of(options, found)
    found = keeping_models(found, [name for own in roster.named for name in own.annotators])
    prices, basis = prices_of(options, found.reading)
    idle = [own for own in roster.named if not own.for_sale]
    notes = tuple(
        f'{len(own.annotators):,} of the pilot\'s annotators, such as "{own.annotators[0]}", '
        "belong to no --source. Their labels count, but none is bought. --label-price prices them."
        for own in idle
    )
    options, chosen = with_defaults(options, found)
    named = with_sources(prices, roster, options)
    return PricedPilot(found, pool, roster, named, options, chosen + basis + Basis(assumed=notes))


def prices_of(options: Mapping[str, Any], reading: Reading) -> tuple[Prices, Basis]:
    """The prices, and a note of those that the user did not give."""
    chosen, measured = _own(options, Prices), []
    if "hourly_rate" in options:
        check_range("hourly_rate", options["hourly_rate"], 1e-9, 1e15)
        if "label_price" in chosen:
            raise InputError("Give --label-price or --hourly-rate, not both.")
        if not reading.median_seconds:
            raise InputError(
                "--hourly-rate needs timings, and the pilot has none. Give --label-price."
            )
        chosen["label_price"] = options["hourly_rate"] * reading.median_seconds / 3600
        measured.append(
            f"A label costs {money(chosen['label_price'])}: the median of "
            f"{reading.median_seconds:.3g} seconds at your hourly rate."
        )
    prices = replace(options.get("prices", Prices()), **chosen)
    unstated = [] if "prices" in options else [name for name in _UNITS if name not in chosen]
    if options.get("source"):  # they take the place of both
        unstated = [name for name in unstated if name == "item_price"]
    assumed = []
    if "adjudication_price" in unstated and not _is_in_proportion(prices):
        study = Prices()
        price = float(f"{study.adjudication_price / study.label_price * prices.label_price:.2g}")
        prices = replace(prices, adjudication_price=price)
        unstated.remove("adjudication_price")
        assumed.append(
            f"An adjudication is assumed to cost {money(price)}, in the study's proportion to a "
            "label. Give your own with --adjudication-price."
        )
    if parts := [f"{getattr(prices, n):g} {_UNITS[n]} (--{n.replace('_', '-')})" for n in unstated]:
        assumed.append(f"Prices not given are the study's, in dollars: {', '.join(parts)}.")
    return prices, Basis(measured=tuple(measured), assumed=tuple(assumed))


def _is_in_proportion(prices: Prices) -> bool:
    return 1 <= prices.adjudication_price / prices.label_price <= 5


def settings_of(options: Mapping[str, Any]) -> Settings:
    chosen: dict[str, Any] = _own(options, Settings) | {
        "seed": seed_of(options),
        "simulation": _simulation(options),
    }
    kind = chosen["kind"] = kind_of(options)
    if chosen["simulation"] and not isinstance(kind, Classes):
        raise InputError(
            f"--simulate makes plain classes, and the task is {kind.name}. Leave it out."
        )
    usual = "accuracy" if options.get("goal") == LABELS else kind.default_metric
    chosen["metric"] = make_metric(options.get("metric", usual), options.get("min_precision"), kind)
    if "pick" in chosen:
        chosen["pick"] = make_pick(chosen["pick"], chosen["metric"].positive)
    return Settings(**chosen)


def plan_settings_of(options: Mapping[str, Any], pilot: Pilot) -> Settings:
    labelled = pilot.labels["item"].nunique() or len(pilot.items)
    options = {**options, "features": features_for_goal(options, pilot)}
    usual = {"test_share": TEST_SHARE, "adjudicator_accuracy": None}
    settings = settings_of({**usual, "finite_pool": "pool" in options, **options})
    learner = make_learner(settings.learner, settings.learner_params, settings.seed)
    fits = None if isinstance(learner, FineTune) else learner.affordable_fits  # it has a stand-in
    trials = default_trials(labelled, fits, pilot.items["task"].nunique())
    return replace(settings, trials=options.get("trials", trials))


def workers_of(options: Mapping[str, Any]) -> Workers:
    return Workers(**_own(options, Workers))


def _simulation(options: Mapping[str, Any]) -> Simulation | None:
    for name in _SIMULATE:
        check_range(name, options.get(name), 0, 1)
    if options.get("simulate_opposed") and not options.get("simulate_bias"):
        raise InputError("--simulate-opposed needs a bias to oppose. Add --simulate-bias SHARE.")
    if "simulate" not in options and "simulate_like" not in options:
        if subset(options, _SIMULATE):
            raise InputError("To simulate annotators, add --simulate ACCURACY or --simulate-like.")
        return None
    if options.get("simulate_bias") and not options.get("simulate_hard"):
        raise InputError("--simulate-bias acts on hard cases. Add --simulate-hard SHARE.")
    return Simulation(
        accuracy=options.get("simulate"),
        like=split_tasks(read(options["simulate_like"])) if "simulate_like" in options else (),
        shared=options.get("simulate_shared"),
        hard=options.get("simulate_hard", 0.0),
        bias=options.get("simulate_bias", 0.0),
        opposed=options.get("simulate_opposed", False),
    )


def pool_of(
    options: Mapping[str, Any], given: PricedPilot
) -> tuple[int | dict[str, int] | None, Candidates]:
    """How many items are on sale (None is no limit), and those of them that have names."""
    pool = options.get("pool")
    if pool is None or isinstance(pool, Integral):
        check_range("pool", options.get("pool"), 0, 10**12)
        return None if pool is None else int(pool), find_candidates(given.pilot, None)
    candidates = find_candidates(given.pilot, given.pool)
    return {str(k): int(n) for k, n in candidates.items["task"].value_counts().items()}, candidates
