import json
import logging
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

import migrate
from migrate.api import notifying
from tests.support.audited import ORDERS, run_orders

SECRET = "s3cret-t0ken"


@pytest.fixture
def hook(monkeypatch):
    """A webhook on loopback. Its `status` None never answers."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            server.messages.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            if server.status is None:
                ended.wait()
            else:
                self.send_response(server.status)
                self.end_headers()

        def log_message(self, *_):
            pass

    server, ended = ThreadingHTTPServer(("127.0.0.1", 0), Handler), threading.Event()
    server.messages, server.status, server.url = [], 200, f"json://127.0.0.1:{server.server_port}/{SECRET}"
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    yield server
    ended.set()
    server.shutdown()
    server.server_close()


@pytest.mark.server
def test_the_verdict_has_the_counts_and_the_url_is_written_nowhere(job, hook, caplog):
    caplog.set_level(logging.DEBUG)

    out = run_orders(job, options={"notify": hook.url})

    [message] = hook.messages
    assert (message["title"], message["type"]) == ("migrate: mapping.yaml succeeded", "success")
    assert "CUSTOMER: 5 read, 3 written, 1 filtered, 1 rejected" in message["message"]
    assert SECRET not in caplog.text
    assert not any(SECRET.encode() in path.read_bytes() for path in out.rglob("*") if path.is_file())


@pytest.mark.server
def test_failures_are_told_without_their_values(job, hook, monkeypatch):
    monkeypatch.setenv("MIGRATE_NOTIFY", hook.url)

    out = run_orders(job, ORDERS + "    reconcile: {Orders: {source: ORDERS.AMOUNT, target: sum(ORD.AMOUNT) + 0.77}}")
    with pytest.raises(migrate.MigrateError, match="Hidden"):
        run_orders(job, ORDERS.replace("NAME: NAME", "NAME: Hidden"), out="other")

    assert "30.77" in (out / "run.json").read_text()
    assert [each["type"] for each in hook.messages] == ["failure"] * 2
    assert "Orders: does not reconcile" in hook.messages[0]["message"]
    assert "could not start" in hook.messages[1]["title"]
    assert not any(value in json.dumps(hook.messages) for value in ("30.77", "Hidden", "too long"))


def test_a_plan_sends_one_message(job, hook):
    run_orders(job)
    plan = job.write("plan.yaml", "steps: {one: {mapping: mapping.yaml}, two: {mapping: mapping.yaml}}")

    assert migrate.run(plan, job.folder / "plan", notify=hook.url)

    [message] = hook.messages
    assert "Step two succeeded: 12 read" in message["message"]


@pytest.mark.parametrize("fault", ["refuses", "is silent", "is misspelt", "is not installed"])
def test_a_failure_to_send_changes_nothing(job, hook, fault, monkeypatch, caplog):
    hook.status = None if fault == "is silent" else 500
    if fault == "is silent":
        monkeypatch.setattr(notifying, "PATIENCE_SECONDS", 3)
    if fault == "is not installed":
        monkeypatch.setitem(sys.modules, "apprise", None)

    out = run_orders(
        job, options={"notify": hook.url.replace("json", "nothing") if "spelt" in fault else f"{hook.url}?rto=900"}
    )

    assert migrate.verify(out)
    assert "The verdict was not sent" in caplog.text and SECRET not in caplog.text
