"""The work of autolabel: read the items and guidelines, ask, and write the labels."""

from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any

import pandas as pd

from labelplan._api.io import read_options, write_out_file
from labelplan._api.option import subset
from labelplan._api.results import Autolabel, as_rows
from labelplan._autolabel import AutolabelFindings, Labeller, Payer, ask_model, estimate
from labelplan._core.errors import InputError
from labelplan._core.files import csv_bytes
from labelplan._core.pilot import Reading
from labelplan._readers import PilotInput, read_pool
from labelplan._readers.load.paths import decode

COLUMNS = ["item", "annotator", "label", "confidence"]
_DOCUMENTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"%PDF", b"{\\rtf")  # how Word's and PDFs start


def autolabel(items: PilotInput, options: dict[str, Any]) -> Autolabel:
    labeller = labeller_of(options)
    found = read_pool(items, read_options(options))
    if options.get("dry_run"):
        no_answers = pd.DataFrame(columns=COLUMNS)
        return result_of(no_answers, estimate(found.items, labeller), found.reading)
    answers, findings = ask_model(found.items, labeller, Payer(), options.get("progress"))
    result = result_of(answers, findings, found.reading)
    write_out_file("autolabel", lambda: csv_bytes(result.table), options)
    return result


def labeller_of(options: Mapping[str, Any]) -> Labeller:
    chosen = subset(options, (field.name for field in fields(Labeller)))
    chosen["classes"] = tuple(map(str, chosen.get("classes", ())))
    if "guidelines" in chosen:
        chosen["guidelines"] = read_guidelines(Path(chosen["guidelines"]))
    return Labeller(**chosen)


def result_of(answers: pd.DataFrame, findings: AutolabelFindings, reading: Reading) -> Autolabel:
    labelled = answers.loc[answers["label"] != "", COLUMNS].astype(object)
    rows = as_rows(labelled.where(labelled.notna(), None))
    return Autolabel(**vars(findings), **rows, reading=reading)


def read_guidelines(path: Path) -> str:
    try:
        content = path.expanduser().read_bytes()
    except OSError as error:
        raise InputError(
            f'Cannot open the guidelines "{path}": {error.strerror}. Name a text file.'
        ) from error
    text = "" if content.startswith(_DOCUMENTS) else decode(path, content, None)
    if not text.strip():
        raise InputError(
            f'The guidelines "{path}" are empty or not plain text. Save them as .txt or .md.'
        )
    return "\n".join(text.splitlines())
