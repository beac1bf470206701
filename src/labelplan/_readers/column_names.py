"""The names that people give to columns, most telling first."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache
from itertools import takewhile

ROW_INDEX = ("", "unnamed0", "index", "row", "no", "nr")
REWARD = ("reward",)
STATUS = ("status", "assignmentstatus")
CONFIDENCE = ("confidence",)
_GOLD_OF_SOMETHING = r"actual|expected|solution|(true|actual|gold|ground truth) (?!false)[a-z]{3,}"
_ANSWER_WORD = re.compile(
    r"(label|annotation|answer|response|vote|rating|judge?ment|choice|tag|class|decision|code"
    r"|category|verdict)(s|es)?"
)
_PERSON_WORD = re.compile(
    r"(annotator|annot|anno|ann|rater|coder|worker|labell?er|judge|reviewer|user|expert|person"
    r"|observer|assessor|evaluator|grader|voter|turker|human|crowd|student|junior|senior|novice)s?"
)
_ANNOTATOR_WORD = re.compile(
    r"(annotator|annotation|annot|anno|ann|rater|rating|coder|worker|labell?er|label|judge|reviewer"
    r"|user|expert|person)s?"
)


def _names(words: str) -> tuple[str, ...]:
    return tuple(words.split())


ITEM = _names(
    "item itemid exampleid instanceid sampleid textid sentenceid sentid docid documentid messageid"
    " tweetid commentid reviewid ticketid postid questionid imageid unitid recordid ref reference"
    " uid uuid guid id idx key"
)
MAYBE_ITEM = _names("taskid hitid task question object image file filename")
ANNOTATOR = _names(
    "annotator annotatorid annotatorname worker workerid rater raterid ratername coder coderid"
    " labeler labelerid labeller labellerid performer judge judgeid annotatedby labeledby"
    " labelledby completedby workername labelername labellername"
)
# These may be the text's author instead, so they count only where items repeat.
PERSON = _names(
    "user userid username reviewer reviewerid person who name email"
    " respondent respondentid participant participantid volunteer contributor contributorid"
    " observer assessor evaluator grader turker"
)
LABEL = _names(
    "label labels annotation annotations answer class category verdict judgement judgment rating"
    " response choice tag code sentiment intent topic sense decision target y"
)
TEXT = _names(
    "text sentence content message body document utterance tweet fulltext context passage review"
    " reviewtext commenttext messagetext tweettext clause paragraph snippet headline input query"
    " inputtext"
)
# These name a text only over prose, and mostly beside another.
PAIRED = _names(
    "prompt question answer response reply completion output claim evidence premise hypothesis"
    " title abstract summary article source target translation instruction left right"
)
GOLD = _names(
    "gold goldlabel goldstandard golden truelabel groundtruth truth final finallabel adjudicated"
    " adjudicatedlabel adjudication adjudicator reconciled resolved expert expertlabel"
    " correctlabel"
)
TASK = _names("task taskname lemma lexelt")
TIME = _names("updatedat timestamp submittedat createdat labelledat labeledat datetime date time")
SECONDS = _names("seconds leadtime duration durationseconds timespent timetaken worktimeinseconds")
VECTOR = _names("embedding embeddings vector vectors features")
TOKENS = _names("token tokens word words")
KNOWN = frozenset(ITEM + ANNOTATOR + LABEL + TEXT + GOLD + TASK)

# Columns of yes and no under these names are worked out from the labels, or say where a row is.
WORKED_OUT = frozenset(
    _names(
        "id ids index unnamed agree agreed agreement agrees disagree disagreement match majority"
        " consensus vote votes mode confidence conf prediction predicted pred model suggestion"
        " suggested status step split fold batch round earlier kappa updated seconds secs ms reward"
    )
)
_NOT_DATA = WORKED_OUT | frozenset(
    _names(
        "note notes comment comments remark remarks reason date time timestamp duration"
        " created price cost"
    )
)
_REMARK = frozenset(
    _names(
        "note notes comment comments remark remarks reason reasons reasoning rationale why"
        " explanation justification feedback thoughts"
    )
)
_RIGHT = _names("true correct actual expected reference key real")
_FORMS = _names("name text str string index idx id value y")  # in which a class is written
_TALLY = frozenset(_names("count counts counter n num votes tally"))
_SUMMARY = _TALLY - {"n"} | frozenset(
    _names(
        "total sum maj avg average mean median pct percent agg aggregated tiebreak tiebreaker"
        " resolution ruling arbiter arbitration adj"
    )
)


@lru_cache(maxsize=2**16)
def name_key(name: str) -> str:
    """A name without case, spaces or punctuation, so that "Item ID" is "item_id"."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name).casefold())


def words_of(name: str) -> list[str]:
    return [token for token in name_parts(name) if not token.isdecimal()]


def name_parts(name: str) -> list[str]:
    """Its words and numbers."""
    return re.findall(r"[^\W\d_]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())


def is_bookkeeping(name: str) -> bool:
    """Whether a column is named like an id, a note, a timing or something derived from labels."""
    return name_key(name) in ROW_INDEX or not _NOT_DATA.isdisjoint(words_of(name))


def is_derived(name: str) -> bool:
    """Whether a column's name says that it holds nobody's own answers."""
    if re.fullmatch(r"vote\d+", name_key(name)):
        return False
    tallied = is_tally_name(name) or not _SUMMARY.isdisjoint(words_of(name))
    return is_bookkeeping(name) or tallied or is_gold_name(name) or name_key(name) in PERSON


def is_text_name(name: str) -> bool:
    """Whether a column is named like "sentence2" or "model_response"."""
    words = words_of(name)
    about_it = is_remark_name(name) or not {"label", "id", "type", "name"}.isdisjoint(words)
    return name_key(name) in TEXT or not (about_it or {*TEXT, *PAIRED}.isdisjoint(words))


def is_remark_name(name: str) -> bool:
    return name_key(name) not in TEXT and not _REMARK.isdisjoint(words_of(name))


def is_tally_name(name: str) -> bool:
    return name_parts(name) != ["n"] and not _TALLY.isdisjoint(words_of(name))


def is_gold_name(name: str) -> bool:
    """Whether a column is named like "label_gold", "true_class_name" or "Final decision"."""
    tokens = name_parts(name)
    rest = "".join(one for one in tokens if not (_ANSWER_WORD.fullmatch(one) or one in _FORMS))
    if rest == "".join(tokens):
        return bool(re.fullmatch(_GOLD_OF_SOMETHING, " ".join(tokens)))
    return rest in {*GOLD, *_RIGHT} - {"expert"}


def is_answer_name(name: str) -> bool:
    return any(map(_ANSWER_WORD.fullmatch, words_of(name)))


def is_person_word(word: str) -> bool:
    return bool(_PERSON_WORD.fullmatch(word))


def is_annotator_name(name: str) -> bool:
    """Whether a column is named like "Rater 2" or "label_maria"."""
    return any(_ANNOTATOR_WORD.fullmatch(word) for word in words_of(name))


def shared_start(names: Iterable[str]) -> str:
    alike = takewhile(lambda letters: len(set(letters)) == 1, zip(*names, strict=False))
    return "".join(letters[0] for letters in alike)


def named(columns: Iterable[str], names: Iterable[str]) -> list[str]:
    """The columns that have one of the names, in the order of the names."""
    keys = [(name_key(column), column) for column in columns]
    return [column for name in names for key, column in keys if key == name]
