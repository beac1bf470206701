"""Tables from separate installs, whose ids and account names mean nothing to each other."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from labelplan._readers.guess.columns import FEW_ANSWERS
from labelplan._readers.guess.labels import LabelSearch
from labelplan._readers.guess.numbers import to_number
from labelplan._readers.parsed_file import Ids, ParsedFile

_SEARCHED_KEYS = 20  # columns
_DEFAULT_ACCOUNT = re.compile(
    r"\d|admin|(user|annotator) ?1?|default|root|anonymous", re.IGNORECASE
)


def forget_default_account(searches: Sequence[LabelSearch]) -> None:
    """Separate installs all call their one user "1" or "admin", so the files tell people apart."""
    guessed = [one for one in searches if one.roles.annotator and not one.options.annotator]
    tables = [one for one in guessed if not one.roles.step]
    accounts = {name for one in tables for name in one.document.factorized(one.roles.annotator)[1]}
    if (
        len(tables) > 1
        and len(accounts) == 1
        and _DEFAULT_ACCOUNT.fullmatch(account := accounts.pop())
    ):
        for one in tables:
            one.roles.ignored, one.roles.annotator = [str(one.roles.annotator)], None
            one.notes.warnings.append(
                f'Every file gives its annotator as "{account}", so each is read as another '
                "person's. If they are one person's, name that column with --annotator."
            )


def prefer_shared_key(searches: Sequence[LabelSearch]) -> None:
    """Without texts, another column such as a file's name may join ids that installs gave."""
    tables = [one for one in searches if one.roles.item and not (one.roles.text or one.roles.step)]
    if len(tables) < 2:
        return
    for name in tables[0].roles.spare(tables[0].document)[:_SEARCHED_KEYS]:
        keyed = [
            one for one in tables if one.document.count_distinct(name) == len(one.document.frame)
        ]
        if len(keyed) < len(tables) or not np.isnan(to_number(keyed[0].document.cells(name)[0])):
            continue
        first, second = (
            dict(zip(*map(one.document.cells, (name, one.roles.item[0])), strict=True))
            for one in tables[:2]
        )
        shared = first.keys() & second.keys()
        if sum(first[key] != second[key] for key in shared) > max(len(shared) / 2, FEW_ANSWERS):
            for one in tables:
                one.roles.ignored, one.roles.item = [*one.roles.ignored, *one.roles.item], [name]
            return


def without_local_ids(parsed_files: list[ParsedFile]) -> list[ParsedFile]:
    """A file that has earlier files' texts under other ids is matched with them by text."""
    known: dict[str, str] = {}
    for at, parsed in enumerate(parsed_files if len(parsed_files) > 1 else ()):
        items = parsed.items[parsed.items["text"] != ""].drop_duplicates("item")
        ids = dict(zip(items["text"], items["item"], strict=True))
        if (
            parsed.ids is not Ids.OWN
            or parsed.format not in ("long", "wide")
            or len(ids) < 0.9 * len(items)
        ):
            continue
        moved = sum(known[text] != item for text, item in ids.items() if text in known)
        if moved > max(min(len(ids), len(known)) / 2, FEW_ANSWERS):
            parsed_files[at] = replace(parsed, ids=Ids.LOCAL)
        else:
            known = ids | known
    return parsed_files
