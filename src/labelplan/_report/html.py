"""A page as one self-contained HTML file. It needs no network, and only its controls a script."""

import base64
import hashlib
from collections.abc import Mapping
from dataclasses import replace

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from labelplan._core.files import csv_bytes
from labelplan._core.money import in_currency
from labelplan._report.figures import inline, render
from labelplan._report.page import Page


def report_files(page: Page) -> dict[str, bytes]:
    """The report, its figures and its curves."""
    figures = _figures(page, ("svg", "png"))
    files = {"report.html": _fill("report.html", page, figures).encode()}
    if page.curves:
        files["curves.csv"] = csv_bytes(pd.DataFrame(page.curves, dtype=object))
    for name, kinds in figures.items():
        files |= {f"figures/{name}.{kind}": content for kind, content in kinds.items()}
    return files


def fragment(page: Page) -> str:
    """The report as a part of a notebook, where a second call does the work of the controls."""
    page = replace(page, controls=None)
    return _fill("fragment.html", page, _figures(page, ("svg",)))


def _figures(page: Page, kinds: tuple[str, ...]) -> dict[str, dict[str, bytes]]:
    with in_currency(page.currency):
        return {chart.name: render(chart, kinds) for chart in page.charts()}


def _fill(template: str, page: Page, figures: Mapping[str, Mapping[str, bytes]]) -> str:
    environment = Environment(
        loader=PackageLoader("labelplan._report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"default": vars, "ensure_ascii": False}
    drawings = {name: inline(kinds["svg"]) for name, kinds in figures.items()}
    script = environment.get_template("controls.js").render()
    return environment.get_template(template).render(
        page=page,
        drawings=drawings,
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
