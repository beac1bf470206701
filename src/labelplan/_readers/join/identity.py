"""Which items and accounts are the same, in files from separate projects or installs."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np

from labelplan._readers import column_names, round_trip_fields
from labelplan._readers.cells import as_text, cells_of, listed
from labelplan._readers.column_names import named, words_of
from labelplan._readers.formats.entries import Export, Response, synonyms
from labelplan._readers.guess.candidates import Layout
from labelplan._readers.guess.columns import FEW_ANSWERS
from labelplan._readers.guess.numbers import to_number
from labelplan._readers.guess.roles import Roles
from labelplan._readers.guess.texts import all_texts
from labelplan._readers.join.answers import gives_gold
from labelplan._readers.load.document import file_annotators, find_names
from labelplan._readers.options import ReadOptions, UnclearError
from labelplan._readers.parsed_file import Ids, ParsedFile

_OVERLAP = 0.1  # of the smaller export; fewer shared texts than this are chance repeats
_EDITS = 0.05  # of the answers; a copy that was corrected by hand differs in no more

_ID, _WHO = round_trip_fields.ITEM, round_trip_fields.ANNOTATOR
_Marks = dict[tuple[str, str], str]  # (what was shown, when it was answered) -> the answers
_SEARCHED_KEYS = 20  # columns
_DEFAULT_ACCOUNT = re.compile(
    r"\d|admin|(user|annotator) ?1?|default|root|anonymous", re.IGNORECASE
)


def ids_agree(exports: Sequence[Export]) -> bool:
    """Whether the tool's ids mean the same items in every export. Separate projects' do not."""
    seen: set[tuple[str, str]] = set()
    for export in exports:
        pairs = set(zip(export.ids, export.shown, strict=True))
        ids, shown = (
            len({pair[side] for pair in pairs} & {pair[side] for pair in seen}) for side in (0, 1)
        )
        shown = shown if shown > _OVERLAP * min(len(pairs), len(seen)) else 0
        if any(not entry.id for entry in export.entries) or len(pairs & seen) < max(ids, shown) / 2:
            return False
        seen |= pairs
    return True


def id_field(exports: Sequence[Export]) -> list[str]:
    """A field that every entry has, and that tells apart all those with different content."""
    columns = exports[0].own_fields
    candidates = named(columns, column_names.ITEM)
    candidates += [name for name in columns if words_of(name)[-1:] == ["id"]]
    found = [name for name in candidates if _is_id(exports, name)]
    if found or exports[0].shown_in:
        return found[:1]
    ids = [name for name in columns if _is_id(exports, name)]
    # Where each project has its own address for an item, another field may still join them.
    keys = [name for name in columns if _is_common_key(exports, name)]
    if len(exports) == 1 or (ids and (not keys or ids[0] in keys)):
        return ids[:1]
    raise UnclearError(
        f"The ids in {listed(export.document.name for export in exports)} do not mean the same "
        "items.",
        [{"item": name} for name in dict.fromkeys(keys + ids)],
        "Name a field that identifies an item in all of them with --item.",
    )


def _is_id(exports: Sequence[Export], field: str) -> bool:
    pairs = {
        pair for one in exports for pair in zip(one.fields.cells(field), one.shown, strict=True)
    }
    values, shown = map(set, zip(*pairs, strict=True))
    # An id that each project made for itself leaves the shared texts apart.
    is_shared = len(exports) == 1 or len(values) <= (1 + _OVERLAP) * len(shown)
    return "" not in values and len(values) == len(pairs) and is_shared


def _is_common_key(exports: Sequence[Export], field: str) -> bool:
    """Whether it tells each export's items apart, with names that recur between the exports."""
    values = [set(export.fields.cells(field)) for export in exports]
    items = [len(set(export.shown)) for export in exports]
    names = set().union(*values)
    recur = len(names) < sum(items) and not all(map(str.isdigit, names))
    return recur and list(map(len, values)) == items


def field_texts(export: Export, roles: Roles, warnings: list[str]) -> tuple[str, ...]:
    fields = [name for name in export.own_fields if name not in (roles.gold, roles.task)]
    people = cells_of(as_text([r.annotator for r in one.responses]) for one in export.entries)
    table = export.fields.with_columns({_ID: export.ids, _WHO: people})
    return all_texts(table, fields, warnings, [_ID], _WHO, unlabelled=True)


def named_alike(exports: Sequence[Export], options: ReadOptions) -> list[Export]:
    """Separate projects may have their own names for the text and the question: use one of each."""
    if len(exports) < 2:
        return list(exports)
    texts = [field_texts(one, Roles(), []) for one in exports]
    told = (own for own in texts if options.text and not find_names(options.text, own)[1])
    names = next(told, texts[0])
    exports = [
        export.with_fields(partial(_renamed, dict(zip(own, names, strict=True))))
        if len(own) == len(names) and set(names).isdisjoint(export.fields.columns)
        else export
        for export, own in zip(exports, texts, strict=True)
    ]
    if len(set(questions := synonyms(exports))) < 2 or options.label is not None:
        return exports
    exports[0].notes.warnings.append(
        f"Read {listed(dict.fromkeys(questions))} as one question, since each file has one of them "
        "and they use the same classes. If they differ, choose one with --label."
    )
    return [
        export.with_responses(partial(_asked_as, own, questions[0]))
        for export, own in zip(exports, questions, strict=True)
    ]


def _renamed(names: Mapping[str, str], values: Mapping[str, Any]) -> dict[str, Any]:
    return {names.get(key, key): value for key, value in values.items()}


def _asked_as(old: str, new: str, response: Response) -> Response:
    return replace(response, answers=_renamed({old: new}, response.answers))


def file_people(exports: Sequence[Export], adjudicator: str | None) -> dict[Export, str]:
    """The exports whose one annotator is known by the file's name, with that name."""
    names = dict(zip(exports, file_annotators([one.document for one in exports]), strict=True))
    by_account: defaultdict[str, list[Export]] = defaultdict(list)
    chosen = set()
    for export in exports:
        accounts = {response.annotator for response in export.responses if not response.gold}
        if len(accounts) == 1:
            by_account[account := accounts.pop()].append(export)
            if gives_gold(names[export], adjudicator) or (not account and len(exports) > 1):
                chosen.add(export)
    for account, sharing in by_account.items():
        marks = [_marks(export) for export in sharing]
        installs = account.isdigit() and _reuse_ids(sharing)
        if installs or any(_are_two_people(*pair) for pair in combinations(marks, 2)):
            chosen |= set(sharing)
    return {export: name for export, name in names.items() if export in chosen}


def _reuse_ids(exports: Sequence[Export]) -> bool:
    """One install never gives two items the same number, so these number their own users too."""
    shown: defaultdict[str, list[str]] = defaultdict(list)
    for export in exports:
        ids = (entry.id for entry in export.entries)
        for number, content in dict(zip(ids, export.shown, strict=True)).items():
            shown[number].append(content)
    clashes = [len(set(own)) > 1 for number, own in shown.items() if number and len(own) > 1]
    return sum(clashes) > len(clashes) / 2


def _marks(export: Export) -> _Marks:
    entries = zip(export.entries, export.shown, strict=True)
    return {
        (shown, response.time): as_text(dict(sorted(response.answers.items())))
        for entry, shown in entries
        for response in entry.responses
        if not response.gold
    }


def _are_two_people(first: _Marks, second: _Marks) -> bool:
    """Snapshots of one person's work share items, with the same answers at the same times."""
    shared = {shown for shown, _ in first} & {shown for shown, _ in second}
    at_once = first.keys() & second.keys()
    differing = sum(first[mark] != second[mark] for mark in at_once)
    return len(shared) > _OVERLAP * min(len(first), len(second)) and (
        len(at_once) <= _OVERLAP * len(shared) or differing > max(_EDITS * len(at_once), 1)
    )


def assignees(export: Export) -> set[str]:
    """The people in a returned batch whose items were all answered from one account."""
    accounts: defaultdict[str, set[str]] = defaultdict(set)
    for entry in export.entries:
        if person := entry.sent(round_trip_fields.ANNOTATOR):
            accounts[person] |= {one.annotator for one in entry.responses if not one.dropped}
    if shared := [person for person, used in accounts.items() if len(used) > 1]:
        export.notes.warnings.append(
            f"{export.document.name}: several accounts answered the items meant for "
            f"{listed(shared)}, so those labels are credited to the accounts."
        )
    return accounts.keys() - set(shared)


def forget_default_account(searches: Sequence[Layout]) -> None:
    """Separate installs all call their one user "1" or "admin", so the files tell people apart."""
    guessed = [one for one in searches if one.roles.annotator and not one.options.annotator]
    tables = [one for one in guessed if not one.roles.step]
    accounts = {name for one in tables for name in one.document.factorized(one.roles.annotator)[1]}
    if len(tables) > 1 == len(accounts) and _DEFAULT_ACCOUNT.fullmatch(account := accounts.pop()):
        for one in tables:
            one.roles.ignored, one.roles.annotator = [str(one.roles.annotator)], None
            one.notes.warnings.append(
                f'Every file gives its annotator as "{account}", so each is read as another '
                "person's. If they are one person's, name that column with --annotator."
            )


def prefer_shared_key(searches: Sequence[Layout]) -> None:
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
        is_table = parsed.format in ("long", "wide")
        if parsed.ids is not Ids.OWN or not is_table or len(ids) < 0.9 * len(items):
            continue
        moved = sum(known[text] != item for text, item in ids.items() if text in known)
        if moved > max(min(len(ids), len(known)) / 2, FEW_ANSWERS):
            parsed_files[at] = replace(parsed, ids=Ids.LOCAL)
        else:
            known = ids | known
    return parsed_files
