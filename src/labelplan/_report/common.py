"""The parts that several reports share."""

from labelplan._core.basis import Basis
from labelplan._core.pilot import Reading
from labelplan._replay.findings import Provenance, Setup
from labelplan._report.page import Block, Section
from labelplan._report.wording import count, money


def reading_line(reading: Reading) -> str:
    more = len(reading.sources) - 3
    sources = ", ".join(reading.sources[:3]) + (f" and {more:,} more" if more > 0 else "")
    named = [role for role, column in reading.columns.items() if role == column]
    guessed = [f"{role}: {column}" for role, column in reading.columns.items() if role != column]
    columns = "; ".join(([f"columns {', '.join(named)}"] if named else []) + guessed)
    dropped = ", ".join(f"{n:,} ({reason})" for reason, n in reading.dropped.items())
    line = f"Read {sources} as {reading.format}" + (f" ({columns})" if columns else "")
    line += f". Kept {count(reading.kept, 'label')}; dropped {dropped or 'none'}."
    if reading.median_reward is not None:
        reward = money(reading.median_reward)
        line += (
            f" The median reward before fees is {reward} a label: --label-price {reward} uses it."
        )
    if reading.median_seconds is not None:
        line += (
            f" A label took a median of {reading.median_seconds:.3g} s: --hourly-rate prices that."
        )
    return line


def basis_section(basis: Basis) -> Section:
    parts = {"Measured": basis.measured, "Modelled": basis.modelled, "Assumed": basis.assumed}
    blocks: list[Block] = []
    for name, lines in parts.items():
        blocks += [f"{name}:", list(lines)] if lines else []
    return Section("What this rests on", blocks)


def score_name(setup: Setup) -> str:
    if setup.scored_against != "annotators":
        return "accuracy" if setup.metric == "accuracy" else "macro-F1"
    return (
        "agreement with the annotators"
        if setup.metric == "accuracy"
        else "macro-F1 against the annotators"
    )


def score_axis(setup: Setup) -> str:
    if setup.metric != "accuracy":
        return "Macro-F1 (%)"
    return "Agreement (%)" if setup.scored_against == "annotators" else "Accuracy (%)"


def marked(name: str, provenance: Provenance) -> str:
    marks = ["modelled"] * provenance.modelled + ["circular"] * provenance.circular
    return f"{name} ({', '.join(marks)})" if marks else name
