import json
import logging
import sys

import pytest
from django.db import OperationalError
from prometheus_client.parser import text_string_to_metric_families

from memories.models import Project
from memories.sweeps import runner
from oauth import tokens
from rembric import logs
from tests.rembric.server.calls import request, save

PROXY_ID = "0f8fad5b-d9cb-469f-a165-70867728950e"


@pytest.fixture
def bearer(operator, administrator):
    def bearer(projects=None):
        minted = tokens.create_token(
            operator, administrator, "prometheus", projects=projects, read_only=True
        )
        return {"Authorization": f"Bearer {minted.secret}"}

    return bearer


def formatted(form, message, error=None):
    try:
        raise error or ValueError
    except Exception:
        details = sys.exc_info() if error else None
    record = logging.LogRecord("rembric", logging.ERROR, "", 0, message, (), details)
    return logs.FORMATS[form]().format(record)


@pytest.mark.parametrize("path", ["/livez", "/readyz"])
def test_a_probe_needs_no_token_and_says_only_ok(client, default_project, path):
    response = client.get(path)

    assert (response.status_code, response.content, response.cookies) == (200, b"ok\n", {})


def test_without_its_database_the_server_is_alive_but_not_ready(client, monkeypatch):
    def refuse():
        raise OperationalError("connection to db.internal refused")

    monkeypatch.setattr(Project.objects, "exists", refuse)

    response = client.get("/readyz")
    assert (response.status_code, response.content) == (503, b"unavailable\n")
    assert client.get("/livez").status_code == 200


def test_metrics_need_a_token_for_every_project(client, bearer, project):
    assert client.get("/metrics").status_code == 401
    assert client.get("/metrics", headers=bearer([project])).status_code == 403


def test_metrics_cover_latency_backlog_sweeps_and_index_and_name_no_project(client, bearer):
    runner.run_slice("stale_sessions")
    client.post("/mcp/secret-plans")

    text = client.get("/metrics", headers=bearer()).content.decode()

    samples = {
        (sample.name, *sample.labels.values()): sample.value
        for family in text_string_to_metric_families(text)
        for sample in family.samples
    }
    assert samples["rembric_request_seconds_count", "/mcp", "4xx"] >= 1
    assert samples["rembric_backlog", "embedding"] == samples["rembric_backlog", "entities"] == 0
    assert samples["rembric_sweep_age_seconds", "stale_sessions"] >= 0
    assert ("rembric_index_bytes",) in samples
    assert "secret-plans" not in text


def test_a_proxys_request_id_is_kept_and_any_other_replaced(client):
    def answer(given):
        return client.get("/livez", headers={"X-Request-Id": given})["X-Request-Id"]

    assert answer(PROXY_ID) == PROXY_ID
    assert len({answer("x status=200"), answer("x status=200"), "x status=200"}) == 3


@pytest.mark.full
def test_json_logs_have_a_line_for_each_request_and_nothing_private(install):
    server = install(REMBRIC_LOG_FORMAT="json", LOG_LEVEL="debug").start()
    save(server, "The launch is on Friday")
    request(server, "/healthz?code=hunter2", token=server.admin_token, X_Request_Id=PROXY_ID)
    server.stop()

    lines = [json.loads(line) for line in server.log.splitlines()]
    [line] = [line for line in lines if line.get("request_id") == PROXY_ID]
    assert (line["method"], line["route"], line["status"]) == ("GET", "/healthz", 200)
    for private in ("Friday", "hunter2", server.admin_token):
        assert private not in server.log


@pytest.mark.parametrize("form", logs.FORMATS)
def test_a_logged_error_keeps_its_traceback_but_cannot_quote_a_memory(form):
    error = KeyError("the launch is on Friday")
    error.__cause__ = OSError(28, "No space left on device")

    line = formatted(form, "Failed", error)

    for kept in ("KeyError", "test_monitoring.py", "No space left on device"):
        assert kept in line
    assert "Friday" not in line


@pytest.mark.parametrize("form", logs.FORMATS)
def test_a_log_line_is_one_line_without_credentials(form):
    line = formatted(form, "Cannot reach redis://me:s3cr3t-p4ssw0rd@cache/0\nERROR forged")

    assert "\n" not in line
    assert "s3cr3t" not in line


@pytest.mark.full
def test_the_deployment_check_is_clean_behind_tls(server):
    behind_tls = {
        "REMBRIC_PUBLIC_URL": "https://memory.example.com",
        "REMBRIC_TRUSTED_PROXY_HOPS": "1",
    }
    output = server.run("manage", "check", "--deploy", "--fail-level", "WARNING", **behind_tls)

    assert "no issues" in output
