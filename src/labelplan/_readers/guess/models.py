"""The columns that hold a model's labels, which are read as one more annotator each."""

import re
from collections.abc import Sequence

from labelplan._core.names import is_model, model_annotator
from labelplan._readers.cells import listed
from labelplan._readers.column_names import is_person_word, named, tokens_of
from labelplan._readers.guess.columns import Classes, Columns, overlap
from labelplan._readers.guess.roles import Roles

_FIRST_NAME = re.compile("claude|gemma|bert")
_NOT_A_NAME = frozenset({"gold", "true", "final", "majority", "my", "manual", "original"})


def model_columns(columns: Columns, names: Sequence[str]) -> list[str]:
    """Those named like a model, and "model", "machine" or "AI" with another column's classes."""
    models = [name for name in names if is_model(name) and not _is_a_colleague(name, names)]
    initials = sum(len(name) == 2 and name.isupper() for name in names) > 1
    vague = [
        *named(names, ("model", "machine")),
        *(["AI"] if "AI" in names and not initials else []),
    ]
    for name in columns.label_like(vague):
        others = columns.label_like(one for one in columns.document.columns if one != name)
        if any(overlap(columns.classes(name), columns.classes(one)) for one in others):
            models.append(name)
    return models


def _is_a_colleague(name: str, names: Sequence[str]) -> bool:
    """Beside maria_label, gemma_label is a person's."""
    own = set(tokens_of(name))
    shared = {token for token in own if not _FIRST_NAME.fullmatch(token)}
    others = [set(tokens_of(other)) for other in names if not is_model(other)]
    differences = [
        (other - shared).pop() for other in others if shared < other and len(other) == len(own)
    ]
    people = [
        word
        for word in differences
        if word.isalpha() and not (is_person_word(word) or word in _NOT_A_NAME)
    ]
    return shared != own and bool(people)


def settle_models(columns: Columns, roles: Roles, classes: Classes, warnings: list[str]) -> None:
    """Keep the models that give the people's classes, if there are any, and mention the rest."""
    likely = columns.label_like(roles.models) if roles.task is None else roles.models
    likely = [name for name in likely if columns.classes(name)]
    kept = [name for name in likely if not classes or overlap(columns.classes(name), classes)]
    unused = [name for name in roles.models if name not in kept and columns.classes(name)]
    roles.models, source = kept, columns.document.name
    if renamed := [name for name in kept if model_annotator(name) != name]:
        warnings.append(
            f"{source}: read {listed(renamed)} as a model's labels. If they are a person's, "
            "rename the column."
        )
    if unused:
        warnings.append(
            f"{source}: {listed(unused)} is named like a model's labels, but does not hold the "
            "people's classes, so it is not read as labels. To read it, spell the classes alike."
        )
