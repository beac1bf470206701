"""A Senseval lexical sample: XML contexts, and a key for each annotator or for gold."""

import re
from collections.abc import Iterator, Sequence
from html.entities import html5
from pathlib import PurePath
from typing import Any, NamedTuple

from labelplan._core.errors import InputError
from labelplan._readers.cells import cells_of
from labelplan._readers.formats.plain_table import TableParser
from labelplan._readers.guess.roles import Roles
from labelplan._readers.load.document import Document, Fields, file_annotators
from labelplan._readers.load.paths import decode
from labelplan._readers.options import ReadOptions
from labelplan._readers.parsed_file import (
    EMPTY,
    SEVERAL,
    Format,
    Notes,
    ParsedFile,
    ReadAnswer,
    each,
    table_of,
)

_DECLARED = re.compile(rb"""\s*<\?xml[^>]*encoding=["']([\w.-]+)""")
_TAGS = "lexelt|instance|answer|context|head"
# Anything else that looks like markup is dropped or kept as text, so no entity is ever expanded.
_MARKUP = re.compile(
    rf"(?P<kept></?(?:{_TAGS})\b[^<>]*>)|<!\[CDATA\[(?P<data>.*?)(?:\]\]>|\Z)"
    r"|(?P<dropped><!--.*?(?:-->|\Z)|<[/?!]?[A-Za-z][^<>]*>)|<",
    re.DOTALL,
)
_ENTITY = re.compile(r"&(#\d{1,7};|#x[0-9a-fA-F]{1,6};|\w{1,32};)?")
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f]")


class _Senses(NamedTuple):
    task: str
    instance: str
    annotator: str  # "" for an answer inside the corpus, which is gold
    senses: list[str]


def _recognise(document: Document) -> bool:
    is_corpus = b"<lexelt" in document.content.replace(b"\0", b"")
    return is_corpus or document.path.suffix.lower() == ".key"


def _read(documents: Sequence[Document], options: ReadOptions) -> list[ParsedFile]:
    keys = [document for document in documents if document.path.suffix.lower() == ".key"]
    items: list[Fields] = []
    given: list[_Senses] = []
    for corpus in (document for document in documents if document not in keys):
        for instance in _parse(corpus, options.encoding).iter("instance"):
            items.append(item := _item(instance, corpus))
            if senses := [answer.get("senseid", "") for answer in instance.iter("answer")]:
                given.append(_Senses(item["task"], item["item"], "", senses))
    for key, person in zip(keys, file_annotators(keys), strict=True):
        given += _key_lines(key, person)
    items = items or [{"item": one.instance, "task": one.task} for one in given]
    return [_parsed_file(", ".join(document.name for document in documents), items, given)]


def _parse(corpus: Document, encoding: str | None) -> Any:
    from lxml import etree

    declared = _DECLARED.match(corpus.content)
    text = decode(
        corpus.path, corpus.content, encoding or (declared[1].decode() if declared else None)
    )
    text = _MARKUP.sub(_safe_markup, _ENTITY.sub(_safe_entity, _CONTROL.sub(" ", text)))
    parser = etree.XMLParser(resolve_entities=False, no_network=True, load_dtd=False)
    try:
        return etree.fromstring(f"<corpus>{text}</corpus>", parser)
    except etree.XMLSyntaxError as error:
        raise InputError(
            f"{corpus.name} is not well-formed at line {error.lineno} ({error.msg}). "
            "Close the tag that is open there."
        ) from error


def _safe_entity(match: re.Match[str]) -> str:
    name = match[1] or ""
    if name in html5:
        return "".join(f"&#{ord(character)};" for character in html5[name])
    return match[0] if name.startswith("#") else f"&amp;{name}"


def _safe_markup(match: re.Match[str]) -> str:
    if match["dropped"]:
        return "\n" * match["dropped"].count("\n")
    return match["kept"] or (match[0] if match["data"] is None else match["data"]).replace(
        "<", "&lt;"
    )


def _item(instance: Any, corpus: Document) -> Fields:
    """The context with its spaces tidied, and where its first head lies."""
    lexelt, context = next(instance.iterancestors("lexelt"), None), instance.find("context")
    if lexelt is None or context is None or not instance.get("id"):
        raise InputError(
            f"{corpus.name}, line {instance.sourceline}: an instance lacks its id, its context or "
            "its lexelt. Add it or remove the instance."
        )
    head = context.find("head")
    text = " ".join("".join(context.itertext()).split())
    item = {"item": instance.get("id"), "text": text, "task": lexelt.get("item", "")}
    if head is None or not (word := " ".join("".join(head.itertext()).split())):
        return item
    before = "".join(head.xpath("preceding-sibling::node()/descendant-or-self::text()"))
    end = len(" ".join((before + "".join(head.itertext())).split()))
    return item | {"start": end - len(word), "end": end}


def _key_lines(key: Document, person: str) -> Iterator[_Senses]:
    for number, line in enumerate(key.content.decode().splitlines(), 1):
        words = line.partition("!!")[0].split()
        if len(words) == 1:
            raise InputError(
                f'{key.name}, line {number} is "{words[0][:60]}". '
                "Write each line of a key as LEXELT INSTANCE SENSE."
            )
        if words:
            senses = [re.sub(r"/[\d.]+$", "", sense) for sense in words[2:]]
            yield _Senses(words[0], words[1], person, senses)


def _parsed_file(source: str, items: list[Fields], given: list[_Senses]) -> ParsedFile:
    notes = Notes(columns={"item": "instance", "task": "lexelt", "annotator": "file name"})
    pairs = [(item["task"], item["item"]) for item in items]
    unique = len({instance for _, instance in pairs}) == len(set(pairs))
    ids = {(task, name): name if unique else f"{task}/{name}" for task, name in pairs}
    answers, known = [], set(ids.values())
    for task, instance, person, senses in given:
        item = ids.get((task, instance)) or (instance if unique and (instance in known) else None)
        if item is not None and len(set(senses)) == 1:
            answers.append(ReadAnswer(item, person, senses[0], gold=not person))
        else:
            notes.dropped["unknown instance" if item is None else SEVERAL if senses else EMPTY] += 1
    roles = Roles(item=["item"], text=["text"], task="task", target_start="start", target_end="end")
    parser = TableParser(Document(PurePath(source), records=items), roles, notes)
    return parser.parse(FORMAT.name, (cells_of(map(ids.get, pairs)), table_of(answers)))


FORMAT = Format("senseval", each(_recognise), _read)
