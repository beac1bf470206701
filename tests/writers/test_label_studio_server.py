"""A batch through a real Label Studio, on loopback.

Opt in by setting LABELPLAN_LABEL_STUDIO to the label-studio executable of its own environment.
"""

import json
import os
import secrets
import socket
import subprocess
import time
import urllib.request

import pandas as pd
import pytest
from support import synthetic_table

import labelplan
from labelplan._files.writing import write_files
from labelplan._readers import read

EXECUTABLE = os.environ.get("LABELPLAN_LABEL_STUDIO")
pytestmark = pytest.mark.skipif(not EXECUTABLE, reason="LABELPLAN_LABEL_STUDIO is not set")

OFFLINE = {
    "COLLECT_ANALYTICS": "false",
    "LATEST_VERSION_CHECK": "false",
    "SENTRY_DSN": "",
    "FRONTEND_SENTRY_DSN": "",
    "FEATURE_FLAGS_OFFLINE": "true",
}
START_SECONDS = 300


class Server:
    def __init__(self, port, token):
        self.address, self.token = f"http://127.0.0.1:{port}", token
        self.opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def call(self, path, body=None):
        headers = {"Authorization": f"Token {self.token}", "Content-Type": "application/json"}
        data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        request = urllib.request.Request(self.address + path, data, headers)
        with self.opener.open(request, timeout=60) as response:
            return response.read()

    def wait(self, process):
        for _ in range(START_SECONDS):
            assert process.poll() is None, "Label Studio stopped: see server.log"
            try:
                return self.call("/health")
            except OSError:
                time.sleep(1)
        return pytest.fail("Label Studio did not start: see server.log")

    def label_all(self, config, tasks, label):
        """Import the tasks into a new project, label each, and return the project's address."""
        made = json.loads(self.call("/api/projects/", {"title": "batch", "label_config": config}))
        project = f"/api/projects/{made['id']}"
        self.call(f"{project}/import", tasks)
        [(question, control)] = made["parsed_label_config"].items()
        assert label in control["labels"]
        result = {"from_name": question, "to_name": control["to_name"][0], "type": "choices"}
        annotation = {"result": [result | {"value": {"choices": [label]}}], "lead_time": 4}
        for task in json.loads(self.call(f"/api/tasks/?project={made['id']}"))["tasks"]:
            self.call(f"/api/tasks/{task['id']}/annotations/", annotation)
        return project


@pytest.fixture
def server(tmp_path):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    server = Server(port, secrets.token_hex(20))
    command = [
        *(EXECUTABLE, "start", "--no-browser", "--internal-host", "127.0.0.1", "--port", str(port)),
        *("--data-dir", tmp_path / "data", "--username", "test@example.org"),
        *("--password", secrets.token_hex(12), "--user-token", server.token),
        "--enable-legacy-api-token",
    ]
    environment = OFFLINE | {"PATH": os.environ["PATH"], "HOME": str(tmp_path)}
    with (
        (tmp_path / "server.log").open("wb") as log,
        subprocess.Popen(command, env=environment, stdout=log, stderr=log) as process,
    ):
        try:
            server.wait(process)
            yield server
        finally:
            process.kill()


def test_batch_is_imported_labelled_exported_and_read_back(server, tmp_path):
    table = synthetic_table(items=30).drop(columns="gold").replace({"label": {"c0": "<late>"}})
    pool = pd.DataFrame({"item": ["007", "=1e3"], "text": ['A café "bill"', "=SUM(A1)\n<script>"]})
    out, people = tmp_path / "batch", ["a0", "a1"]
    labelplan.next(
        table, budget=5, strategy="adjudicate", pool=pool, assign=people, to="label-studio", out=out
    )
    batch = pd.read_csv(out / "batch.csv", dtype=str)
    disputes = set(batch.loc[batch["step"] == "adjudicate", "item"])
    config = (out / "labelling-config.xml").read_text(encoding="utf-8")
    projects = [
        server.label_all(config, (out / f"{person}.json").read_bytes(), "<late>")
        for person in (*people, "adjudicator")
    ]
    for kind in ("JSON", "JSON_MIN", "CSV"):
        exports = {
            f"export-{number}": server.call(f"{project}/export?exportType={kind}")
            for number, project in enumerate(projects)
        }
        pilot = read([table, *write_files(tmp_path / kind, exports)])
        assert sorted(map(tuple, pilot.labels.to_numpy()[len(table) :, :3])) == [
            (item, person, "<late>") for item in pool["item"] for person in people
        ]
        assert dict(pilot.items[["item", "text"]].to_numpy()[30:]) == dict(pool.to_numpy())
        assert set(pilot.items.loc[pilot.items["gold"] == "<late>", "item"]) == disputes != set()
        assert pilot.reading.dropped == {}
