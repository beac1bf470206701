"""A page as one self-contained HTML file that needs no network, and its charts as files."""

import base64
import hashlib
import io
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import matplotlib
import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure

from labelplan._core.prices import in_currency
from labelplan._files.tables import csv_bytes
from labelplan._report.page import Chart, Page

_STYLE: Any = {
    "font.size": 11,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e6e6e6",
    "legend.frameon": False,
    "legend.fontsize": 10,
    "svg.fonttype": "none",
}


def render(chart: Chart, kinds: tuple[str, ...] = ("svg",)) -> dict[str, bytes]:
    """The chart in each kind of file. The same chart gives the same bytes."""
    blank = {"svg": dict.fromkeys(["Date", "Creator", "Format", "Type"]), "png": {"Software": None}}
    with matplotlib.rc_context({**_STYLE, "svg.hashsalt": chart.name}):
        figure = Figure(figsize=(5.6, 4), layout="constrained")
        chart.draw(figure.add_subplot())
        files = {kind: io.BytesIO() for kind in kinds}
        for kind, file in files.items():
            figure.savefig(file, format=kind, dpi=200, metadata=blank[kind])
    return {kind: file.getvalue() for kind, file in files.items()}


def inline(svg: bytes) -> str:
    """The drawing alone, without what only a file of its own needs."""
    text = svg.decode()
    return re.sub(r' xmlns(:xlink)?="[^"]*"|(?<=<g) id="[^"]*"', "", text[text.index("<svg") :])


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
