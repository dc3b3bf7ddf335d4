import ssl
import subprocess
import sys
import threading
import time
from datetime import timedelta

import pytest
from django.db import connection, transaction

from memories import clock
from memories.models import SweepState
from memories.sweeps import registry, runner, sweep, sweep_warnings, wake
from tests.oauth.test_client_documents import certificate_for_localhost
from tests.rembric_client.gateway import Gateway
from tests.server import PATIENCE, wait_until

HOUR = timedelta(hours=1)


@pytest.fixture
def declare(transactional_db, monkeypatch):
    """Declares the only sweep, `work`, and returns the list of its runs."""
    monkeypatch.setattr(registry, "_sweeps", {})
    for module in ("runner", "health"):
        monkeypatch.setattr(f"memories.sweeps.{module}.all_sweeps", lambda: registry._sweeps)

    def declare(body=lambda: 0):
        runs = []

        @sweep(every=HOUR)
        def work(seconds):
            runs.append(seconds)
            return body()

        return runs

    return declare


def in_thread(function):
    def run():
        try:
            function()
        finally:
            connection.close()

    thread = threading.Thread(target=run)
    thread.start()
    return thread


def test_every_declared_sweep_runs_on_an_empty_database(default_project):
    names = runner.due_sweeps()
    for name in names:
        runner.run_slice(name)

    assert {"stale_sessions", "consolidation", "expired_credentials", "daily_backup"} <= {*names}
    assert SweepState.objects.filter(failures=0, succeeded_at__isnull=False).count() == len(names)


def test_a_sweep_runs_only_when_due(declare):
    runs = declare()
    assert runner.due_sweeps() == ["work"]

    runner.run_slice("work")
    runner.run_slice("work")
    assert (len(runs), runner.due_sweeps()) == (1, [])

    runner.schedule_all()
    runner.run_slice("work")
    assert len(runs) == 2


def test_a_message_for_an_unknown_sweep_is_dropped(declare):
    assert runner.run_slice("from_another_release") is False
    assert not SweepState.objects.exists()


def test_a_wake_up_counts_unless_a_later_run_has_begun(declare):
    runs = declare()
    runner.run_slice("work")

    runner.run_slice("work", woken_at=clock.now() - HOUR)
    assert len(runs) == 1
    runner.run_slice("work", woken_at=clock.now())
    assert len(runs) == 2


def test_a_wake_up_is_sent_on_commit_and_cannot_fail_the_write(transactional_db):
    heard = []

    def listen(name, **kwargs):
        heard.append(name)
        raise ConnectionError

    registry.woken.connect(listen)
    with transaction.atomic():
        wake("undone")
        transaction.set_rollback(True)
    with transaction.atomic():
        wake("committed")
        assert heard == []
    registry.woken.disconnect(listen)

    assert heard == ["committed"]


@pytest.mark.parametrize(("done", "again"), [(5, True), (0, False)])
def test_a_sweep_goes_on_when_it_filled_its_slice_with_work(declare, monkeypatch, done, again):
    monkeypatch.setattr(runner, "SLICE_SECONDS", 0)
    declare(lambda: done)

    assert runner.run_slice("work") is again
    assert bool(runner.due_sweeps()) is again


def test_a_sweep_never_runs_twice_at_once_and_a_wake_up_meanwhile_is_kept(declare):
    finish = threading.Event()
    runs = declare(lambda: finish.wait(PATIENCE) and 0)
    threads = [in_thread(lambda: runner.run_slice("work")) for _ in range(6)]
    wait_until(lambda: runs and sum(thread.is_alive() for thread in threads) == 1)

    runner.run_slice("work", woken_at=clock.now())
    assert len(runs) == 1
    finish.set()
    for thread in threads:
        thread.join()

    assert runner.due_sweeps() == ["work"]


def test_a_long_run_keeps_its_lease(declare, monkeypatch):
    monkeypatch.setattr(runner, "LEASE", timedelta(seconds=0.2))

    def outlast_the_lease():
        first = SweepState.objects.get().leased_until
        wait_until(lambda: SweepState.objects.get().leased_until > first, 30)
        return 0

    declare(outlast_the_lease)
    runner.run_slice("work")

    assert SweepState.objects.get().succeeded_at is not None


def test_the_work_of_a_dead_process_is_taken_up_when_its_lease_lapses(declare):
    runs = declare()
    now = clock.now()
    SweepState.objects.create(name="work", due_at=now, lease="dead", leased_until=now + HOUR)
    runner.run_slice("work")
    assert (runs, runner.due_sweeps()) == ([], [])

    SweepState.objects.update(leased_until=now)
    runner.run_slice("work")
    assert len(runs) == 1


def test_a_failing_sweep_pauses_and_is_reported_without_its_message(declare):
    outcomes = ["fine", "a private memory"]
    runs = declare(lambda: 0 if (outcome := outcomes.pop()) == "fine" else int(outcome))

    runner.run_slice("work")
    runner.run_slice("work", woken_at=clock.now())

    [warning] = sweep_warnings()
    assert "work is failing (ValueError, 1 in a row)" in warning
    assert "private" not in warning
    assert len(runs) == 1

    runner.schedule_all()
    runner.run_slice("work")
    assert sweep_warnings() == []


def test_an_overdue_sweep_is_reported_unless_it_is_running(declare, settings):
    settings.BROKER_URL = "redis://localhost"
    declare()
    assert "No worker has ever run" in sweep_warnings()[0]
    runner.schedule_all()
    assert sweep_warnings() == []

    SweepState.objects.update(due_at=clock.now() - HOUR)
    [warning] = sweep_warnings()
    assert "overdue: work" in warning
    assert "rembric worker" in warning

    SweepState.objects.update(leased_until=clock.now() + HOUR)
    assert sweep_warnings() == []


def test_batches_stop_when_the_time_is_up():
    assert registry.in_batches(lambda: time.sleep(0.001) or 3, 0) == 3
    assert registry.in_batches([0, 1, 2].pop, 60) == 3


@pytest.mark.slow
def test_a_tls_broker_s_certificate_is_verified(tmp_path):
    (pem := tmp_path / "broker.pem").write_bytes(certificate_for_localhost())
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(pem)
    with Gateway("", tls) as stranger:
        address = f"rediss://localhost:{stranger.port}/0"
        code = "from rembric.celery import app; app.connection().connect()"
        settings = {"DJANGO_SETTINGS_MODULE": "rembric.settings", "REMBRIC_DATA_DIR": str(tmp_path)}
        done = subprocess.run(
            [sys.executable, "-c", f"import django; django.setup(); {code}"],
            env=settings | {"REMBRIC_BROKER_URL": address},
            capture_output=True,
            text=True,
            check=False,
        )
    assert "CERTIFICATE_VERIFY_FAILED" in done.stderr
