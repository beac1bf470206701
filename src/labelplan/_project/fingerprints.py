"""Making sure that each label still stands beside the content that its annotator saw."""

import json
import unicodedata
from collections.abc import Collection
from pathlib import Path

from labelplan._core.errors import InputError
from labelplan._core.pilot import Pilot
from labelplan._files.folders import LAYOUT_FILES
from labelplan._files.written import digest
from labelplan._kinds import Spans
from labelplan._project.folder import INPUTS
from labelplan._project.record import Record

_HEX_DIGITS = 16


def check_fingerprints(record: Record, given: Pilot) -> None:
    """Refuse items that are gone or have changed, and record those that are newly in use."""
    path, items = record.path.parent / INPUTS / LAYOUT_FILES[0], given.items
    paid = [row.item for dealt in record.rounds for row in dealt.rows]
    paid += [answer.item for answer in record.answers]
    in_use = {*paid, *given.labels["item"], *items.loc[items["gold"] != "", "item"]}
    now = _fingerprints(given, in_use)
    if lost := [item for item in dict.fromkeys(paid) if item not in now]:
        raise InputError(
            f'"{path}" no longer has {len(lost):,} of the items that were dealt, such as '
            f'"{lost[0]}". Restore it: a spreadsheet may have changed its ids.'
        )
    changed = [item for item, own in now.items() if record.fingerprints.get(item, own) != own]
    is_ascii = all(map(str.isascii, items.loc[items["item"].isin(in_use), "text"]))
    if path.is_file() and (changed or is_ascii):
        _check_is_utf8(path)
    if changed:
        raise InputError(
            f'"{path}" has other content for {len(changed):,} of the items that were dealt or '
            f'labelled, such as "{changed[0]}", so their labels would no longer fit. Restore those '
            "rows. A new text needs a new id."
        )
    record.add_fingerprints(
        {item: own for item, own in now.items() if item not in record.fingerprints}
    )


def _fingerprints(given: Pilot, ids: Collection[str]) -> dict[str, str]:
    """Editors and spreadsheets change spaces, line ends and last digits, so those do not count."""
    chosen = given.items[given.items["item"].isin(ids)]
    found = {}
    columns = ["item", "text", "task", "target_start", "target_end"]
    for place, item, text, *rest in chosen[columns].itertuples():
        content = [" ".join(unicodedata.normalize("NFC", text).split()), *map(str, rest)]
        if isinstance(given.kind, Spans):  # but they would move every later offset
            content[0] = text.rstrip()
        if not text and given.numbers is not None:
            content += [f"{number:.4g}" for number in given.numbers[place]]
        found[item] = digest(json.dumps(content))[:_HEX_DIGITS]
    return found


def _check_is_utf8(path: Path) -> None:
    """For where no fingerprint can show that another encoding was guessed rightly."""
    content = path.read_bytes()
    try:
        content.decode()
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise InputError(
            f'"{path}", line {line:,} is not UTF-8, so its text could be garbled. Save the file '
            "as UTF-8."
        ) from None
