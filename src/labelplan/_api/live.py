"""The commands that keep going: sync and label. Between steps, the project is free for others."""

import secrets
import threading
import time
import webbrowser
from collections.abc import Callable, Mapping
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from labelplan._api.command import COMMANDS
from labelplan._api.keywords import Place
from labelplan._api.projects import in_use
from labelplan._api.results import Label, Status, Sync
from labelplan._channels.label_studio import LabelStudio, RefusedError, StudioServer
from labelplan._channels.page import LabellingPage, serving
from labelplan._core.errors import InputError
from labelplan._core.prices import in_currency, money
from labelplan._options.option import subset
from labelplan._project.dealing import exchange, waiting_advice
from labelplan._project.folder import SETTINGS, UnavailableError, require_project
from labelplan._project.project import TOOL_KEY, Project
from labelplan._project.settings import write_setting
from labelplan._report.work_pages import owing

PAUSE_SECONDS = 5.0
PAUSE_FACTOR = 4  # times the length of a pass, so that a large project leaves its server in peace


def _run(command: str, folder: Path) -> Any:
    """As if it were typed, with the same lock and the same checks."""
    return COMMANDS[command].run({COMMANDS[command].arguments[0].name: folder})


def _advised(status: Status) -> str:
    return status.next_step.split()[1]


def _announcer(options: Mapping[str, Any]) -> Callable[[str], None]:
    return options.get("announce", lambda line: print(line, flush=True))


class _Syncing:
    def __init__(self, folder: Path, options: Mapping[str, Any]) -> None:
        self.folder, self.flags = folder, subset(options, ["trust", "tool_url"])
        self.announce = _announcer(options)
        self.server: StudioServer | None = None
        self.links: dict[str, str] = {}
        self.sent = self.collected = self.passes = 0
        self._said: set[str] = set()

    def one_pass(self) -> Project:
        takes = {*COMMANDS["next"].heeds(), "tool_url"}
        with in_use(self.folder, takes, self.flags, changes=True) as project:
            self.flags.pop("trust", None)  # it was given for the settings as they were then
            if not (address := {**project.settings, **self.flags}.get("tool_url")):
                raise InputError(
                    f'The project names no server. In its {SETTINGS}, set to = "label-studio" and '
                    'tool_url = "http://localhost:8080", with the address of yours.'
                )
            self.server = self.server or StudioServer(address)
            if not (key := project.settings.get(TOOL_KEY)):
                write_setting(self.folder, TOOL_KEY, key := secrets.token_hex(6))
            channel, before = LabelStudio(self.server, project, key), len(project.record.answers)
            try:
                project, lines = exchange(project, channel)
            finally:
                self.collected += len(project.record.answers) - before
                self.sent += channel.sent
        self.links |= channel.links
        self.passes += 1
        self.say(*lines)
        return project

    def watch(self) -> None:
        """Until the plan advises anything but another round."""
        asked, progress = 0, ""
        while True:
            began = time.monotonic()
            try:
                project = self.one_pass()
                if project.out.empty:
                    status = _run("status", self.folder)
                    if _advised(status) != "next" and not status.outstanding:
                        return
                    if not (dealt := _run("next", self.folder)).round and not dealt.waiting_for:
                        return
                    self.say(dealt._shown_page().answer)
                    continue
                if waiting_advice(project)[1] == "autolabel" and asked < len(project.rounds):
                    self.say(_run("autolabel", self.folder)._shown_page().answer)
                    asked = len(project.rounds)
                    continue
                self.say(*map(str, project.queries))
                now = f"Round {len(project.rounds)} is out: {owing(project.owed)}."
            except UnavailableError as error:
                if isinstance(error, RefusedError) and not self.passes:  # so it never will work
                    raise
                now = f"{error} Waiting for it."
            if now != progress:
                self.announce(progress := now)
            time.sleep(max(PAUSE_SECONDS, min(PAUSE_FACTOR * (time.monotonic() - began), 300)))

    def say(self, *lines: str) -> None:
        """Each only once."""
        for line in lines:
            if line not in self._said:
                self._said.add(line)
                self.announce(line)

    def close(self) -> None:
        if self.server:
            self.server.close()


def sync(place: Place, options: Mapping[str, Any]) -> Sync:
    with closing(_Syncing(require_project(place), options)) as syncing:
        syncing.watch() if options.get("watch") else syncing.one_pass()
    found = vars(_run("status", syncing.folder))
    return Sync(**found, sent=syncing.sent, collected=syncing.collected, links=syncing.links)


def label(place: Place, options: Mapping[str, Any]) -> Label:
    folder, takes = require_project(place), COMMANDS["next"].heeds()
    one_at_a_time = threading.Lock()
    with in_use(folder, takes, subset(options, ["trust"]), changes=True) as project:
        page = LabellingPage(project, options.get("as_"))

    def state(_: bytes) -> dict[str, Any]:
        with one_at_a_time, in_use(folder, takes, {}, changes=False) as project:
            return page.state(project)

    def advice(_: bytes) -> dict[str, Any]:
        with one_at_a_time:
            status = _run("status", folder)
        with in_currency(status.currency):
            amounts = {name: money(getattr(status, name)) for name in ("spent", "left")}
        is_elsewhere = _advised(status) in ("plan", "estimate")
        return amounts | {
            "round": len(status.history),
            "summary": status._shown_page().answer,
            "advice": status.advice + f" Run `{status.next_step}`." * is_elsewhere,
            "advised": _advised(status),
            "waiting": status.outstanding > 0,
            "done": status.done,
        }

    def running(command: str) -> Callable[[bytes], dict[str, Any]]:
        def run(_: bytes) -> dict[str, Any]:
            with one_at_a_time:
                shown = _run(command, folder)._shown_page()
            return {"lines": [shown.answer, *shown.warnings]}

        return run

    actions = {"/state": state, "/answer": page.save, "/advice": advice}
    actions |= {f"/{command}": running(command) for command in ("next", "merge")}
    with suppress(KeyboardInterrupt), serving(options.get("port"), actions) as (server, address):
        _announcer(options)(f"Press Ctrl-C to stop. The page for {page.person} is at {address}")
        if not options.get("no_browser"):  # a browser in the terminal would not return
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
        server.serve_forever()
    return Label(**vars(_run("status", folder)))
