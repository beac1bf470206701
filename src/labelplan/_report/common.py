"""The parts that several reports share."""

import re

from labelplan._core.basis import Basis
from labelplan._core.pilot import Reading
from labelplan._core.wording import count, money, plain_number
from labelplan._metrics import Accuracy
from labelplan._replay.findings import Provenance, Setup
from labelplan._report.page import Block, Section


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
        reward, flag = money(reading.median_reward), plain_number(reading.median_reward)
        line += f" The median reward before fees is {reward} a label: --label-price {flag} uses it."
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
        return _wording(setup)
    if setup.metric == Accuracy.name:
        return "agreement with the annotators"
    return f"{_wording(setup)} against the annotators"


def score_axis(setup: Setup) -> str:
    """A class's name is left to the page, as a figure's font may lack its letters."""
    agreement = setup.scored_against == "annotators" and setup.metric == Accuracy.name
    name = "agreement" if agreement else re.sub(r'(?s)".*"', "the class", _wording(setup))
    return f"{name[:1].upper()}{name[1:]} (%)".replace("$", r"\$")


def score_meaning(setup: Setup) -> str:
    """What the score tells a reader who does not know the metric by name."""
    if setup.metric != Accuracy.name:
        return f"The trained model's {score_name(setup)}"
    if setup.scored_against == "annotators":
        return "How often the trained model agrees with your annotators"
    return "How often the trained model gives the right label"


def _wording(setup: Setup) -> str:
    """Results of the first release have no wording, and only two metrics."""
    return setup.metric_wording or setup.metric.replace("macro-f1", "macro-F1")


def marked(name: str, provenance: Provenance) -> str:
    marks = ["modelled"] * provenance.modelled + ["circular"] * provenance.circular
    return f"{name} ({', '.join(marks)})" if marks else name
