"""Label Studio on loopback, imitated or real, and simulated people who label there."""

import json
import os
import re
import secrets
import socket
import subprocess
import threading
import time
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

import httpx2
from werkzeug import Request, Response
from werkzeug.serving import WSGIRequestHandler, make_server

RELEASE = "label-studio>=1.23,<1.24"
START_SECONDS = 400
OFFLINE = {
    "COLLECT_ANALYTICS": "false",
    "LATEST_VERSION_CHECK": "false",
    "SENTRY_DSN": "",
    "FRONTEND_SENTRY_DSN": "",
    "FEATURE_FLAGS_OFFLINE": "true",
}


class Account:
    """Does through the API what a person does in the browser."""

    def __init__(self, client):
        self.client = client

    def call(self, method, path, **request):
        return self.client.request(method, f"/api/{path}", **request).raise_for_status()

    def projects(self, title):
        found = self.call("GET", "projects/", params={"page_size": 100}).json()["results"]
        return sorted((one for one in found if one["title"] == title), key=lambda one: one["id"])

    def tasks(self, title):
        asked = {"page_size": 1000, "fields": "all"}
        return [
            task
            for one in self.projects(title)
            for task in self.call("GET", "tasks/", params=asked | {"project": one["id"]}).json()[
                "tasks"
            ]
        ]

    def queue(self, title):
        return [
            task for task in self.tasks(title) if not (task["is_labeled"] or task["annotations"])
        ]

    def answer(self, task, *classes, **more):
        body = {"result": _result(classes), "lead_time": 4} | more
        return self.call("POST", f"tasks/{task['id']}/annotations/", json=body).json()["id"]

    def mark(self, task, *spans, **more):
        return self.answer(task, result=regions(task["data"]["text"], spans), **more)

    def skip(self, task):
        return self.answer(task, was_cancelled=True)

    def edit(self, annotation, *classes):
        self.call("PATCH", f"annotations/{annotation}/", json={"result": _result(classes)})

    def delete(self, annotation):
        self.call("DELETE", f"annotations/{annotation}/")


def regions(text, spans):
    where = {"from_name": "label", "to_name": "text", "type": "labels"}
    return [
        where | {"value": {"start": start, "end": end, "text": text[start:end], "labels": [name]}}
        for start, end, name in spans
    ]


def _result(classes):
    value = {"from_name": "label", "to_name": "text", "type": "choices"}
    return [value | {"value": {"choices": list(classes)}}] if classes else []


class _Silent(WSGIRequestHandler):
    def log(self, *parts):
        pass


class MockStudio:
    """What the Community edition 1.23 was seen to do. An access token lasts `lifetime` requests.

    `fault` takes each of sync's requests before and after it is carried out, and may give a
    `Response` to send instead.
    """

    def __init__(self, lifetime=7):
        self.token, self.lifetime = f"synthetic.{secrets.token_hex(8)}.token", lifetime
        self.users, self.projects, self.tasks, self.uses = ["lead@example.org"], {}, {}, {}
        self.requests, self.fault, self.legacy_token = [], lambda request, is_done: None, None
        self._ids, self._clock = count(1), count(10**9)
        application = Request.application(self._respond)
        self._http = make_server("127.0.0.1", 0, application, request_handler=_Silent)
        self.url = f"http://127.0.0.1:{self._http.port}"

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *raised):
        self._http.shutdown()

    def account(self, name):
        if (email := f"{name}@example.org") not in self.users:
            self.users.append(email)
        cookies = {"user": str(self.users.index(email) + 1)}
        return Account(httpx2.Client(base_url=self.url, cookies=cookies, trust_env=False))

    def _respond(self, request):
        if "user" in request.cookies:
            return self._reply(request)
        self.requests.append((request.method, request.path))
        if instead := self.fault(request, False):
            return instead
        reply = self._reply(request)
        return self.fault(request, True) or reply

    def _reply(self, request):
        status, body = self._carry_out(request, request.get_json(silent=True))
        return Response(json.dumps(body), status, mimetype="application/json")

    def _is_signed_in(self, request):
        scheme, _, token = request.headers.get("Authorization", "").partition(" ")
        if scheme == "Bearer" and token in self.uses:
            self.uses[token] += 1
            return self.uses[token] <= self.lifetime
        return "user" in request.cookies or (scheme, token) == ("Token", self.legacy_token)

    def _carry_out(self, request, body):
        number = int(found[0]) if (found := re.search(r"\d+", request.path)) else None
        route = request.method, re.sub(r"\d+", "N", request.path.removeprefix("/api/"))
        if route == ("POST", "token/refresh/") and body["refresh"] == self.token:
            self.uses[access := secrets.token_hex(8)] = 0
            return 200, {"access": access}
        if not self._is_signed_in(request):
            return 401, {"detail": "Token is invalid"}
        match route:
            case "GET", "users/":
                return 200, [{"id": n, "email": own} for n, own in enumerate(self.users, 1)]
            case "GET", "projects/":
                return _page(request, [*self.projects.values()][::-1], 30, "results", "count")
            case "POST", "projects/":
                if not 3 <= len(body["title"]) <= 50:
                    return 400, {"validation_errors": {"title": ["Wrong length."]}}
                number = next(self._ids)
                self.projects[number] = body | {"id": number}
                return 201, self.projects[number]
            case "PATCH", "projects/N/":
                self.projects[number] |= body
                return 200, self.projects[number]
            case "POST", "projects/N/import":
                for task in body:
                    new = {"project": number, "annotations": [], "is_labeled": False}
                    own = next(self._ids)
                    self.tasks[own] = task | new | {"id": own}
                return 201, {"task_count": len(body)}
            case "GET", "tasks/":
                hidden = {} if request.args.get("fields") == "all" else {"annotations": []}
                project = int(request.args["project"])
                tasks = [one | hidden for one in self.tasks.values() if one["project"] == project]
                return _page(request, tasks, 100, "tasks", "total")
            case "PATCH", "tasks/N/":
                self.tasks[number] |= body
                return 200, self.tasks[number]
            case "POST", "tasks/N/annotations/":
                new = {"id": next(self._ids), "completed_by": int(request.cookies["user"])}
                self.tasks[number]["annotations"].append(body | new | self._now())
                return 201, new
            case method, "annotations/N/":
                for task in self.tasks.values():
                    task["annotations"] = [
                        one | body | self._now() if one["id"] == number else one
                        for one in task["annotations"]
                        if one["id"] != number or method != "DELETE"
                    ]
                return 200, {}
        return 404, {"detail": "Not found."}

    def _now(self):
        return {"updated_at": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(next(self._clock)))}


def _page(request, entries, size, key, total):
    size = int(request.args.get("page_size", size))
    start = (int(request.args.get("page", 1)) - 1) * size
    if start and start >= len(entries):
        return 404, {"detail": "Invalid page."}
    return 200, {key: entries[start : start + size], total: len(entries)}


class RealStudio:
    def __init__(self, port):
        self.url, self._password = f"http://127.0.0.1:{port}", secrets.token_hex(12)
        self._accounts = {}

    def account(self, name):
        """It signs up, as a person would."""
        if name not in self._accounts:
            client = httpx2.Client(base_url=self.url, trust_env=False, timeout=120)
            client.get("/user/signup/").raise_for_status()
            form = {"email": f"{name}@example.org", "password": self._password}
            form["csrfmiddlewaretoken"] = client.cookies["csrftoken"]
            assert client.post("/user/signup/", data=form).is_redirect
            self._accounts[name] = Account(client)
        return self._accounts[name]


@contextmanager
def real_studio(environment: Path, scratch: Path):
    """Label Studio is installed in the folder `environment`, unless it is there already."""
    if not (executable := environment / "bin" / "label-studio").exists():
        subprocess.run(["uv", "venv", "--quiet", environment], check=True)
        install = ["uv", "pip", "install", "--quiet", "--python", environment, RELEASE]
        subprocess.run(install, check=True, cwd=scratch)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [executable, "start", "--no-browser", "--data-dir", scratch / "data"]
    command += ["--internal-host", "127.0.0.1", "--port", str(port)]
    variables = OFFLINE | {"PATH": os.environ["PATH"], "HOME": str(scratch)}
    with (
        (scratch / "server.log").open("wb") as log,
        subprocess.Popen(command, env=variables, stdout=log, stderr=log) as process,
    ):
        try:
            studio = RealStudio(port)
            for _ in range(START_SECONDS):
                assert process.poll() is None, f"Label Studio stopped: see {log.name}"
                with suppress(httpx2.TransportError):
                    studio.token = studio.account("lead").call("POST", "token/").json()["token"]
                    break
                time.sleep(1)
            yield studio
        finally:
            process.kill()
