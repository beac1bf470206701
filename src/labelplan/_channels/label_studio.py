"""A project's rows as tasks on a Label Studio server, and its annotations as answers.

Nothing is remembered here between passes. The server's projects carry a mark and its tasks their
rows' ids, so a pass that is cut short is finished by the next. Nothing there is ever deleted.
"""

import html
import json
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count
from pathlib import PurePath
from typing import Any

import httpx2

from labelplan._autolabel.credentials import secret_in
from labelplan._autolabel.labeller import is_local
from labelplan._autolabel.server import SAID_CHARACTERS, client_for
from labelplan._core import wording
from labelplan._core.content import TEXT
from labelplan._core.errors import InputError
from labelplan._core.names import MODEL_PREFIX
from labelplan._files.written import digest
from labelplan._project.answers import AnswerReader
from labelplan._project.channels import Channel, guidelines_of
from labelplan._project.folder import UnavailableError
from labelplan._project.ledger import credited
from labelplan._project.project import Project, Query
from labelplan._project.record import SKIP, Answer
from labelplan._project.settings import TOOL_TOKEN, check_tool_url
from labelplan._readers import round_trip_fields as sent
from labelplan._readers.cells import listed
from labelplan._readers.formats.entries import Response
from labelplan._readers.formats.label_studio import export_of
from labelplan._readers.join.offsets import MisfitError
from labelplan._readers.load.document import Document
from labelplan._rounds.round import Round
from labelplan._writers.tools import deck_for, label_studio_config, label_studio_task
from labelplan._writers.widgets import Asked, widget_of

TIMEOUT_SECONDS = 50
TASKS_AT_ONCE = 250
_LONGEST_TITLE = 50
_NOT_NEEDED = "This task is no longer needed. Please leave it."
_DENIED = (400, 401, 403)


class RefusedError(UnavailableError):
    """The server is up, and says no."""


class StudioServer:
    """Label Studio's API. A personal access token buys one that lasts five minutes."""

    def __init__(self, address: str) -> None:
        check_tool_url(address)
        self.address, self._token = address.strip().rstrip("/"), secret_in(TOOL_TOKEN)
        if not self._token:
            raise InputError(
                f"{TOOL_TOKEN} is not set. Put in it the personal access token that Label Studio "
                "gives under Account & Settings."
            )
        self._client = client_for(self.address, is_local(address), True, timeout=TIMEOUT_SECONDS)
        self._authorization = ""

    def close(self) -> None:
        self._client.close()

    def call(self, method: str, path: str, key: str = "", **request: Any) -> Any:
        """The reply, which must have the `key`."""
        reply = self._send(method, path, **request) if self._authorization else None
        if reply is None or reply.status_code == 401:
            self._sign_in()
            reply = self._send(method, path, **request)
        return self._read(reply, key)

    def pages(self, path: str, key: str, total: str, **params: Any) -> Iterator[dict[str, Any]]:
        """A page past the end is an error, so the entries are counted."""
        seen = 0
        for page in count(1):
            reply = self.call("GET", path, key, params={**params, "page": page})
            yield from reply[key]
            if not reply[key] or (seen := seen + len(reply[key])) >= reply[total]:
                return

    def _sign_in(self) -> None:
        self._authorization = ""
        reply = self._send("POST", "token/refresh/", json={"refresh": self._token})
        if reply.status_code in (*_DENIED, 404):  # so it may be a legacy token
            self._authorization = f"Token {self._token}"
        else:
            self._authorization = f"Bearer {self._read(reply, 'access')['access']}"

    def _send(self, method: str, path: str, **request: Any) -> httpx2.Response:
        headers = {"authorization": self._authorization} if self._authorization else {}
        try:
            url = f"{self.address}/api/{path}"
            return self._client.request(method, url, headers=headers, **request)
        except (httpx2.InvalidURL, UnicodeError) as error:
            raise InputError(f"--tool-url is not a web address ({error}).") from None
        except httpx2.RequestError as error:
            raise UnavailableError(
                f"Label Studio at {self.address} does not answer ({self._said(str(error))}). "
                "Check that it is running, and check --tool-url."
            ) from None

    def _read(self, reply: httpx2.Response, key: str) -> Any:
        found, status = None, reply.status_code
        with suppress(ValueError):
            found = reply.json()
        if reply.is_success and (key in found if key and isinstance(found, dict) else not key):
            return found
        where = f"Label Studio at {self.address}"
        if reply.is_server_error or status == 429:
            raise UnavailableError(
                f"{where} is busy or failing (status {status}). Try again later."
            )
        if status in (401, 403):
            raise RefusedError(
                f"{where} refuses the token in {TOOL_TOKEN} (status {status}). Make a new personal "
                "access token under Account & Settings."
            )
        if reply.is_client_error and isinstance(found, dict):
            why = self._said(str(found.get("validation_errors") or found.get("detail")))
            raise RefusedError(f"{where} refuses {reply.url.path} (status {status}): {why}")
        raise RefusedError(
            f"{self.address} does not answer as Label Studio does (status {status}). Give "
            "--tool-url the address at which you sign in, without any page's path."
        )

    def _said(self, words: str) -> str:
        for secret in filter(None, [self._token, self._authorization.partition(" ")[2]]):
            words = words.replace(secret, "[the token]")
        return " ".join(words.split())[:SAID_CHARACTERS]


@dataclass
class LabelStudio(Channel):
    """One pass: `collect` reads the server, and `send` makes up what it found lacking.

    The Community edition cannot assign tasks, so each person has a project of their own there.
    """

    server: StudioServer
    project: Project
    key: str  # marks the server's projects that belong to this one
    links: dict[str, str] = field(default_factory=dict)  # where each person labels
    sent: int = 0

    def __post_init__(self) -> None:
        self._widget = widget_of(self.project.everything.kind)
        self._projects: dict[str, int] = {}  # by their descriptions
        self._tasks: defaultdict[str, list[dict[str, Any]]] = defaultdict(list)  # by row
        self._emptied: set[str] = set()  # the rows whose annotations were deleted

    def collect(self, reader: AnswerReader) -> None:
        projects = self.server.pages("projects/", "results", "count", include="id,description")
        found = []
        for own in sorted(projects, key=lambda own: own["id"]):
            if f"labelplan:{self.key}:" in (description := own.get("description") or ""):
                self._projects.setdefault(description, own["id"])
                found += self._answers(own["id"], reader)
        users = self.server.call("GET", "users/") if found else ()
        emails = {str(user["id"]): user["email"] for user in users}
        found = [one._replace(account=emails.get(one.account, one.account)) for one in found]
        latest, people = {}, set(reader.dealt["annotator"])
        for answer, given in zip(found, credited(found, people), strict=True):
            # A task that someone else skips stays in its owner's queue.
            if not answer.action or given.annotator == answer.annotator or answer.gold:
                latest[answer.file, answer.giver, answer.action] = answer
        rounds = reader.dealt["round"].to_dict()
        reader.answers += [(rounds[one.row], one) for one in latest.values()]
        self._note_deletions(reader, found)

    def _answers(self, number: int, reader: AnswerReader) -> list[Answer]:
        """Those in one of the server's projects, from the earliest."""
        columns = reader.dealt[["item", "annotator", "step", "round"]]
        dealt = {row: rest for row, *rest in columns.itertuples()}
        tasks = [
            task | {"project": number, "predictions": ()}
            for task in self.server.pages("tasks/", "tasks", "total", project=number, fields="all")
            if dealt.get(str(task["data"].get(sent.ROW)), [0])[0] == task["data"].get(sent.ITEM)
        ]
        timed = []
        for task, entry in zip(tasks, export_of(Document(PurePath()), tasks).entries, strict=True):
            self._tasks[row := entry.sent(sent.ROW)].append(task)
            item, person, step, round_ = dealt[row]
            file, is_verdict = f"{self._link(number)} (round {round_})", step == "adjudicate"
            asked = Answer(row, item, person, "", file, gold=is_verdict)
            about = Asked(entry.sent(TEXT), reader.texts[item], item, person)
            timed += [
                (one.time, self._answer(asked, about, one))
                for one in entry.responses
                if one.dropped in ("", "skipped") and (is_verdict or not one.gold)
            ]
        return [answer for _, answer in sorted(timed, key=lambda pair: pair[0])]

    def _answer(self, asked: Answer, about: Asked, response: Response) -> Answer:
        """An annotation that says nothing is a skip. One that cannot be read is queried."""
        values = response.answers.get("label", [*response.answers.values()])
        try:
            written = "" if response.dropped else self._widget.written(values, about)
        except InputError as error:
            written = json.dumps(values)
            asked = asked._replace(query=str(error) * isinstance(error, MisfitError))
        return asked._replace(
            written=written,
            digest=response.time,  # tells an edit from the same annotation at another address
            account=response.annotator,
            action="" if written else SKIP,
            seconds=response.seconds if 0 <= response.seconds < math.inf else None,
        )

    def _note_deletions(self, reader: AnswerReader, found: Sequence[Answer]) -> None:
        """As with a file, a label that was read is kept. Its task stays open for another."""
        there = {one.giver for one in found if not one.action}
        gone: defaultdict[str, set[str]] = defaultdict(set)
        for one in self.project.record.answers:
            is_ours = one.file.startswith(self.server.address) and one.row in self._tasks
            if is_ours and one.giver not in there:
                self._emptied.add(one.row)
                gone[one.file].add(one.item)
        for file, items in gone.items():
            problem = (
                f"Annotations were deleted, for {listed(sorted(items))}. Their labels are kept and "
                "paid for. To change one, answer its task again."
            )
            reader.queries.append(Query(file, None, problem))

    def send(self, project: Project, dealt: Round) -> tuple[str, ...]:
        lacking: defaultdict[str, dict[str, Any]] = defaultdict(dict)
        wanted = {*project.out.index, *self._emptied, *project.record.skipped}
        for place, row in enumerate(dealt.rows):
            tasks = self._tasks[id_ := dealt.row_id(place)]
            tasks = [task for task in tasks if task["data"].get(sent.NOTE) != _NOT_NEEDED]
            untouched = [task for task in tasks if not task.get("annotations")]
            is_wanted = id_ in wanted and len(untouched) == len(tasks)
            for task in untouched[is_wanted:]:
                self._withdraw(task)
            if tasks:
                self.links[row.annotator] = self._link(tasks[0]["project"])
            elif id_ in project.out.index and not row.annotator.startswith(MODEL_PREFIX):
                lacking[row.annotator][id_] = row
        return tuple(self._import(project, person, rows) for person, rows in lacking.items())

    def _withdraw(self, task: dict[str, Any]) -> None:
        """Out of the queue, but not deleted, since someone may be answering it this moment."""
        changes = {
            "data": task["data"] | {sent.NOTE: _NOT_NEEDED},
            "overlap": 0,
            "is_labeled": True,
        }
        self.server.call("PATCH", f"tasks/{task['id']}/", json=changes)

    def _import(self, project: Project, person: str, rows: dict[str, Any]) -> str:
        table, known = project.table_of([*rows.values()]).assign(row=[*rows]), project.everything
        work = deck_for("label-studio", table, project.choices, known.reading, known.kind)
        number = self._project_for(person, label_studio_config(work))
        tasks = [label_studio_task(card, work) for cards in work.cards.values() for card in cards]
        for start in range(0, len(tasks), TASKS_AT_ONCE):
            part = tasks[start : start + TASKS_AT_ONCE]
            self.server.call("POST", f"projects/{number}/import", json=part)
        self.sent += len(tasks)
        self.links[person] = self._link(number)
        return f"Sent {wording.count(len(tasks), 'task')} for {person}: {self.links[person]}"

    def _project_for(self, person: str, config: str) -> int:
        """Other classes need a new project, as the server refuses to drop one that is in use."""
        mark = f"labelplan:{self.key}:{digest(json.dumps([person, config]))[:8]}"
        guidelines = html.escape(guidelines_of(self.project.settings)).replace("\n", "<br>")
        changes = {"expert_instruction": guidelines}
        for description, number in self._projects.items():
            if mark in description:
                self.server.call("PATCH", f"projects/{number}/", json=changes)
                return number
        new = {
            "title": f"{person}: {self.project.folder.resolve().name}"[:_LONGEST_TITLE],
            "description": f"For {person} alone. Keep this mark, which sync looks for: {mark}",
            "label_config": config,
            "show_instruction": bool(guidelines),
            "show_skip_button": True,
        }
        self._projects[mark] = self.server.call("POST", "projects/", "id", json=new | changes)["id"]
        return self._projects[mark]

    def _link(self, number: int) -> str:
        return f"{self.server.address}/projects/{number}"
