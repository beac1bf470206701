"""Which entries of several exports are the same item, and which accounts the same person."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import combinations

from labelplan._core.errors import InputError
from labelplan._readers import column_names, round_trip_fields
from labelplan._readers.cells import as_text, listed
from labelplan._readers.column_names import named, words_of
from labelplan._readers.formats.entries import Export
from labelplan._readers.join.answers import gives_gold
from labelplan._readers.load.document import file_annotators

_OVERLAP = 0.1  # of the smaller export; fewer shared texts than this are chance repeats


def contents(export: Export, text: str | None) -> list[str]:
    """What each entry shows: its text, or else all its fields."""
    if text is not None:
        return [" ".join(cell.split()) for cell in export.fields.cells(text)]
    return [as_text(dict(sorted(entry.fields.items()))) for entry in export.entries]


def ids_agree(exports: Sequence[Export], text: str | None) -> bool:
    """Whether the tool's ids mean the same items in every export. Separate projects' do not."""
    seen: set[tuple[str, str]] = set()
    for export in exports:
        pairs = set(
            zip((entry.id for entry in export.entries), contents(export, text), strict=True)
        )
        ids, shown = (
            len({pair[side] for pair in pairs} & {pair[side] for pair in seen}) for side in (0, 1)
        )
        shown = shown if shown > _OVERLAP * min(len(pairs), len(seen)) else 0
        if any(not entry.id for entry in export.entries) or len(pairs & seen) < max(ids, shown) / 2:
            return False
        seen |= pairs
    return True


def id_field(exports: Sequence[Export], text: str | None) -> str | None:
    """A field that every entry has, and that tells apart all those with different content."""
    columns = [
        name for name in exports[0].fields.columns if not name.startswith(round_trip_fields.PREFIX)
    ]
    candidates = named(columns, column_names.ITEM)
    candidates += [name for name in columns if words_of(name)[-1:] == ["id"]]
    for name in candidates + (columns if text is None else []):
        pairs = {
            (value, shown)
            for export in exports
            for value, shown in zip(export.fields.cells(name), contents(export, text), strict=True)
        }
        values = {value for value, _ in pairs}
        if "" not in values and len(values) == len(pairs) and _is_shared(exports, name, text):
            return name
    if text is None and len(exports) > 1:
        raise InputError(
            f"The ids in {listed(export.document.name for export in exports)} do not mean the "
            "same items. Name a field that identifies an item in all of them with --item."
        )
    return None


def _is_shared(exports: Sequence[Export], field: str, text: str | None) -> bool:
    """An id that each project made for itself leaves the shared texts apart."""
    values = {value for export in exports for value in export.fields.cells(field)}
    shown = {content for export in exports for content in contents(export, text)}
    return len(exports) == 1 or len(values) <= (1 + _OVERLAP) * len(shown)


def file_people(
    exports: Sequence[Export], text: str | None, adjudicator: str | None
) -> dict[Export, str]:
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
    for sharing in by_account.values():
        marks = [_marks(export, text) for export in sharing]
        if any(_are_two_people(*pair) for pair in combinations(marks, 2)):
            chosen |= set(sharing)
    return {export: name for export, name in names.items() if export in chosen}


def _marks(export: Export, text: str | None) -> set[tuple[str, str]]:
    entries = zip(export.entries, contents(export, text), strict=True)
    return {(shown, response.time) for entry, shown in entries for response in entry.responses}


def _are_two_people(first: set[tuple[str, str]], second: set[tuple[str, str]]) -> bool:
    """One account answered the same items at other times, so these are not two snapshots."""
    shared = {shown for shown, _ in first} & {shown for shown, _ in second}
    return len(shared) > _OVERLAP * min(len(first), len(second)) and not first & second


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
