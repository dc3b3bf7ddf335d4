"""`test_scale_out.py` shows that real processes add up."""

from pathlib import Path

import pytest
from django.core.exceptions import ImproperlyConfigured

from rembric.server import siblings


@pytest.fixture(autouse=True)
def _shared_memory(monkeypatch, tmp_path):
    monkeypatch.setattr(siblings, "SHARED_MEMORY", tmp_path)


def test_missing_shared_memory_is_named_at_the_start(monkeypatch, tmp_path):
    monkeypatch.setattr(siblings, "SHARED_MEMORY", tmp_path / "absent")

    with pytest.raises(ImproperlyConfigured, match=r"absent: No such file.*leave --workers out"):
        siblings.make_metrics_folder(2)


def test_shared_memory_without_room_is_named_at_the_start():
    with pytest.raises(ImproperlyConfigured, match="It is full"):
        siblings.make_metrics_folder(processes=2**50)


def test_a_start_clears_what_a_killed_server_left_and_no_other_servers(settings):
    another = Path(siblings.make_metrics_folder(2))
    settings.PORT += 1
    killed = Path(siblings.make_metrics_folder(2))

    fresh = Path(siblings.make_metrics_folder(2))

    assert [folder.exists() for folder in (another, killed, fresh)] == [True, False, True]
