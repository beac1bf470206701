"""labelplan's own layout: items.csv beside labels.csv."""

from collections.abc import Sequence
from dataclasses import replace

from labelplan._core.errors import InputError
from labelplan._files.folders import LAYOUT_FILES
from labelplan._readers.cells import listed
from labelplan._readers.formats.multi_label_table import one_row_an_answer
from labelplan._readers.formats.plain_table import TableParser
from labelplan._readers.guess.numbers import feature_columns
from labelplan._readers.guess.roles import Roles, check_named_columns, chosen_roles
from labelplan._readers.guess.texts import all_texts
from labelplan._readers.load.document import Document, find_names, match_name
from labelplan._readers.options import ReadOptions
from labelplan._readers.parsed_file import UNNAMED, Format, Ids, Notes, ParsedFile

_ITEM_ROLES = ("gold", "task", "target_start", "target_end", "picked")
_LABEL_ROLES = ("item", "annotator", "label")


def _select(documents: Sequence[Document]) -> list[Document]:
    """Pairs of items.csv and labels.csv from one folder, with the layout's columns."""
    by_path = {one.path: one for one in documents if one.name in LAYOUT_FILES}
    pairs = [
        (items, by_path.get(path.with_name("labels.csv")))
        for path, items in by_path.items()
        if path.name == "items.csv" and match_name("item", items.columns)
    ]
    return [
        document
        for items, labels in pairs
        if labels and all(match_name(role, labels.columns) for role in _LABEL_ROLES)
        for document in (items, labels)
    ]


def _read(documents: Sequence[Document], options: ReadOptions) -> list[ParsedFile]:
    check_named_columns(documents, options)
    parts = []
    for items, labels in zip(documents[::2], documents[1::2], strict=True):
        roles = _roles(items, _ITEM_ROLES, options)
        roles.text = roles.text or all_texts(items, roles.spare(items), [], unlabelled=True)
        roles.set_group(items, options.group)
        roles.features = feature_columns(items, roles.spare(items), bool(roles.text))
        listing = _part(items, roles, Notes())
        if listing.ids is Ids.LOCAL:
            raise InputError(
                "items.csv leaves ids empty, or gives one id to different items. "
                "Give each item an id of its own."
            )
        roles, notes = (
            _roles(labels, ("annotator", "label", "step"), replace(options, text=())),
            Notes(),
        )
        roles.ignored = [*roles.ignored, "text"]
        roles.set_group(labels, options.group)
        if options.is_multi_label:
            labels = one_row_an_answer(labels, roles, notes)
        answers = _part(labels, roles, notes)
        ids = answers.items["item"]
        if len(unlisted := ids[~ids.isin(listing.items["item"])].unique()):
            answers.notes.warnings.append(
                f"labels.csv has {len(unlisted):,} items that items.csv lacks: {listed(unlisted)}."
            )
        parts += [listing, answers]
    return parts


def _part(document: Document, roles: Roles, notes: Notes) -> ParsedFile:
    part = TableParser(document, roles, notes, UNNAMED, typed=False).parse()
    return replace(part, format=FORMAT.name, only_gold=False)


def _roles(document: Document, names: Sequence[str], options: ReadOptions) -> Roles:
    chosen = chosen_roles(document, options)
    roles = Roles(text=chosen.text, own=chosen.own, ignored=chosen.ignored)
    plain = roles.spare(document)
    roles.item = chosen.item or find_names(["item"], plain)[0]
    for role in names:
        setattr(roles, role, getattr(chosen, role) or match_name(role, plain))
    return roles


FORMAT = Format("two-file", _select, _read)
