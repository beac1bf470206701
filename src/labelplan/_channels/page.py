"""labelplan's own page: one person's rows, served on loopback."""

import hmac
import json
import secrets
import socket
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, ValidationError
from werkzeug import Request, Response
from werkzeug.serving import BaseWSGIServer, WSGIRequestHandler, make_server

from labelplan._core.content import unpack
from labelplan._core.errors import InputError
from labelplan._core.names import MODEL_PREFIX, quoted_names
from labelplan._jobs.team import Row
from labelplan._project.answers import AnswerReader
from labelplan._project.channels import Channel, guidelines_of
from labelplan._project.classes import ClassList
from labelplan._project.folder import locked
from labelplan._project.project import Project
from labelplan._project.record import Answer, append_answer
from labelplan._rounds.round import Round
from labelplan._writers.cards import earlier_marks, note_for
from labelplan._writers.widgets import Asked, widget_of

THE_PAGE = "the page"  # an answer's `file`
LOOPBACK, USUAL_PORT = "127.0.0.1", 8642
_LARGEST_REQUEST = 2**20
_HEADERS = {
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "connect-src 'self'; img-src data:; base-uri 'none'; frame-ancestors 'none'",
}
_FILES = {"/": "text/html", "/page.js": "text/javascript", "/page.css": "text/css"}


class _Posted(BaseModel):
    row: str
    item: str
    action: Literal["", "skip", "undo"] = ""
    values: list[Any] = []
    comment: str = ""
    seconds: Annotated[float, Field(ge=0, allow_inf_nan=False)] | None = None


class LabellingPage(Channel):
    """What one person has to label. `save` takes the same time in a project of any size."""

    def __init__(self, project: Project, person: str | None) -> None:
        self.folder, self.person = project.folder, _person(project, person)
        self._rows: dict[str, Row] = {}  # by id: all that have been shown
        self._texts: dict[str, str] = {}  # by item
        self.state(project)

    def state(self, project: Project) -> dict[str, Any]:
        """All that the browser is told. It holds nobody else's answer, but for a dispute's."""
        self._classes = ClassList(project.settings)
        self._widget = widget_of(project.everything.kind)
        self._shown: list[dict[str, Any]] = []
        for dealt in project.rounds:
            if dealt is project.rounds[-1] or (project.out["round"] == dealt.number).any():
                self.send(project, dealt)
        return {
            "project": self.folder.resolve().name,
            "person": self.person,
            "round": len(project.rounds),
            "widget": self._widget.name,
            "classes": self._classes.names,
            "missing": project.settings.get("missing", ()),
            "guidelines": guidelines_of(project.settings),
            "rows": self._shown,
        }

    def send(self, project: Project, dealt: Round) -> tuple[str, ...]:
        """The rows that are out, and those that were done here and so can be undone."""
        record, out = project.record, set(project.out.index)
        latest = {
            one.row: one for one in (*record.skipped.values(), *record.answers) if not one.is_copy
        }
        done = {row: one for row, one in latest.items() if one.file == THE_PAGE}
        rows = {
            id_: row
            for place, row in enumerate(dealt.rows)
            if row.annotator == self.person and ((id_ := dealt.row_id(place)) in out or id_ in done)
        }
        self._rows |= rows
        table = project.table_of([*rows.values()]).fillna("")
        for id_, cells in zip(rows, table.to_dict("records"), strict=True):
            row, self._texts[cells["item"]] = {str(k): v for k, v in cells.items()}, cells["text"]
            if earlier := earlier_marks(row, project.everything.kind):
                row["earlier_labels"] = ""  # they are drawn instead
            own = self._classes.meant_by(done[id_].written) if id_ in done else None
            self._shown.append(
                {
                    "row": id_,
                    "item": cells["item"],
                    "texts": [*unpack(cells["text"]).items()],
                    "note": note_for(row),
                    "earlier": earlier,
                    "values": self._widget.values(own or ""),
                    "state": "open" if id_ in out else done[id_].action or "answer",
                    "comment": done[id_].comment if id_ in done else "",
                }
            )
        return ()

    def collect(self, reader: AnswerReader) -> None:
        """Nothing waits here, since `save` has recorded it."""

    def save(self, content: bytes) -> dict[str, Any]:
        """Sent twice, it is recorded twice, and the record pays for a row once."""
        try:
            posted = _Posted.model_validate_json(content)
            asked = Asked("", self._texts.get(posted.item, ""), posted.item, self.person)
            written = "" if posted.action else self._widget.written(posted.values, asked)
        except (ValidationError, InputError):
            raise _WrongAnswerError("That is not an answer.") from None
        row = self._rows.get(posted.row)
        if row is None or row.item != posted.item:
            raise _WrongAnswerError(f'The item "{posted.item}" is not among your rows.')
        if not posted.action and (not written or self._classes.meant_by(written) is None):
            raise _WrongAnswerError(f'"{written}" is not one of the classes.')
        more = posted.model_dump(include={"action", "comment", "seconds"})
        answer = Answer(posted.row, row.item, self.person, written, THE_PAGE, **more)
        with locked(self.folder):
            append_answer(self.folder, answer._replace(gold=row.step == "adjudicate"))
        return {}


class _WrongAnswerError(InputError):
    """Sending it again would not help."""


def _person(project: Project, name: str | None) -> str:
    """The name as the project spells it. None will do where only one person has rows."""
    dealt = {row.annotator for one in project.rounds for row in one.rows}
    known = {own for own in dealt if not own.startswith(MODEL_PREFIX)}
    known.update(project.settings.get("assign", ()))
    if name is None and len(known) == 1:
        return known.pop()
    known.add(project.settings.get("adjudicator", "adjudicator"))
    for person in sorted(known):
        if person.casefold() == (name or "").strip().casefold():
            return person
    found = "Say who is labelling" if name is None else f'The project has nobody called "{name}"'
    raise InputError(f"{found}. Give --as one of: {quoted_names(sorted(known))}.")


@contextmanager
def serving(
    port: int | None, actions: Mapping[str, Callable[[bytes], Mapping[str, Any]]]
) -> Iterator[tuple[BaseWSGIServer, str]]:
    """A server that has yet to be run, and its address. Each action answers a POST to its path."""
    token = secrets.token_urlsafe(24)

    @Request.application
    def application(request: Request) -> Response:
        request.max_content_length = _LARGEST_REQUEST
        response = _refusal(request, server.port, token) or _response(request, token, actions)
        response.headers.update(_HEADERS)
        return response

    # Werkzeug would end the process if it could not bind the port itself.
    with _listening([USUAL_PORT, 0] if port is None else [port]) as own:
        server = make_server(
            LOOPBACK, 0, application, True, request_handler=_Silent, fd=own.fileno()
        )
    with server:
        yield server, f"http://{LOOPBACK}:{server.port}/?token={token}"


def _listening(ports: Iterable[int]) -> socket.socket:
    for port in ports:
        with suppress(OSError):
            return socket.create_server((LOOPBACK, port))
    raise InputError(f"Port {port} is in use or not allowed. Give another, or --port 0 for any.")


class _Silent(WSGIRequestHandler):
    def log(self, *parts: Any) -> None:
        """A request's line holds the token."""


def _refusal(request: Request, port: int, token: str) -> Response | None:
    """Other sites can reach loopback through a browser, even under a name of their own."""
    host = request.headers.get("Host", "")
    is_own = host in (f"{name}:{port}".removesuffix(":80") for name in (LOOPBACK, "localhost"))
    has_token = hmac.compare_digest(request.args.get("token", "").encode(), token.encode())
    if is_own and has_token and request.origin in (None, f"http://{host}"):
        return None
    return Response("Open the address that `labelplan label` printed when it last started.", 403)


def _response(
    request: Request, token: str, actions: Mapping[str, Callable[[bytes], Mapping[str, Any]]]
) -> Response:
    if request.method == "GET" and request.path in _FILES:
        path = Path(__file__).with_name(request.path[1:] or "page.html")
        text = path.read_text(encoding="utf-8").replace("TOKEN", token)
        return Response(text, mimetype=_FILES[request.path])
    if request.method != "POST" or request.path not in actions:
        return Response("There is no such page.", 404)
    try:
        found = actions[request.path](request.get_data())
    except InputError as error:
        return Response(str(error), 400 if isinstance(error, _WrongAnswerError) else 503)
    return Response(json.dumps(found), mimetype="application/json")
