"""The report of autolabel, and of its dry run."""

import shlex

from labelplan._autolabel import AutolabelFindings
from labelplan._core.pilot import Reading
from labelplan._core.wording import count, money, plain_number
from labelplan._report.common import basis_section
from labelplan._report.page import Block, Page, Section, Table, Verbatim

_ADD_PRICES = "give --input-price and --output-price, each for a million tokens"


def autolabel_page(found: AutolabelFindings, reading: Reading) -> Page:
    prompt = Section("The prompt, with the first item", [Verbatim("\n\n".join(found.prompt))])
    counts = [[name, f"{n:,}"] for name, n in found.by_class.items()]
    missing = [[reason.capitalize(), f"{n:,}"] for reason, n in found.missing.items()]
    tables = [Table(["Class", "Items"], counts), Table(["No label", "Items"], missing)]
    return Page(
        title="Model labels",
        answer=_expected(found) if found.dry_run else _done(found),
        sections=[
            prompt if found.dry_run else Section("", tables),
            Section(
                "", ["" if found.dry_run else _confidence(found), *_price(found)], names_flags=True
            ),
            basis_section(found.basis),
        ],
        reading=f"Read {count(found.items, 'item')} from {', '.join(reading.sources[:3])}"
        + "".join(f"; dropped {n:,} ({reason})" for reason, n in reading.dropped.items())
        + ".",
        warnings=reading.warnings + found.basis.warnings,
    )


def _expected(found: AutolabelFindings) -> str:
    text = f"Nothing was sent. A run would send {count(found.to_ask, 'text')} to {found.base_url}"
    if found.cost_to_finish is not None and found.cost_to_finish_at_most is not None:
        likely, most = money(found.cost_to_finish), money(found.cost_to_finish_at_most)
        text += f", at a cost of about {likely} and at most {most}"
    return f"{text}.{_reused(found)}"


def _done(found: AutolabelFindings) -> str:
    text = f"{found.annotator} labelled {found.labelled:,} of {count(found.items, 'item')}"
    if found.spent is not None:
        text += f", and this run cost {money(found.spent)}"
    return f"{text}.{_reused(found)}"


def _reused(found: AutolabelFindings) -> str:
    earlier = f" An earlier run's answers cover {count(found.reused, 'item')}, at no new cost."
    return earlier if found.reused else ""


def _price(found: AutolabelFindings) -> list[Block]:
    flag = Verbatim("--llm " + shlex.quote(f"{found.annotator}={plain_number(found.price or 0)}"))
    if found.price is not None:
        verb = "should cost about" if found.dry_run else "cost"
        return [f"A label {verb} {money(found.price)}. To plan with this model, give:", flag]
    if found.dry_run:
        return [f"To see the cost, {_ADD_PRICES}."]
    if not found.labelled:
        return []
    sent, received = found.input_tokens / found.labelled, found.output_tokens / found.labelled
    advice = (
        f"A label took {sent:,.0f} tokens in and {received:,.0f} out. To have them priced, run "
        f"this again and {_ADD_PRICES}. If the model is free, plan with:"
    )
    return [advice, flag]


def _confidence(found: AutolabelFindings) -> str:
    without = found.labelled - found.with_confidence
    line = f"The server gave no log-probabilities for {count(without, 'label')}"
    return f"{line}, so confidence is blank there." if without else ""
