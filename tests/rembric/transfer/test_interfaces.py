"""The commands, and the upload in admin."""

import csv
import json
import subprocess
import threading
from pathlib import Path

import pytest
from django.conf import settings
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from memories.access import Role
from memories.models import Memory, Proposal
from oauth.models import Person
from rembric.models import Import, UploadPiece
from rembric.transfer.backups import postgres
from rembric.transfer.imports import upload_store
from tests.memories.governance.visitor import Visitor, address, words
from tests.rembric.transfer import samples
from tests.server import Server

UPLOAD = reverse("admin:rembric_import_upload")


@pytest.mark.slow
def test_the_commands_beside_a_running_server(server, tmp_path):
    source, listing, out = tmp_path / "a.csv", tmp_path / "report.csv", tmp_path / "out.jsonl"
    source.write_text("project,content\nA,Wombats dig.\nA,\nB,Left out.\n")
    done = server.attempt("import", source, "--map=A=moved-in", "--map=B=", "--report", listing)
    assert done.returncode == 3
    assert "moved-in (new)" in done.stdout
    assert "Imported 1 memory; 1 skipped, 1 refused." in done.stdout
    rows = list(csv.reader(listing.read_text().splitlines()))
    assert [row[:2] for row in rows[1:]] == [["line 3", "refused"], ["line 4", "skipped"]]

    server.run("export", "--project", "moved-in", "--to", out)
    records = [json.loads(line) for line in out.read_text().splitlines()]
    assert [each["content"] for each in records if each["record"] == "memory"] == ["Wombats dig."]
    assert out.stat().st_mode & 0o777 == 0o600
    assert server.run("import", "--undo", done.stdout.split()[-1]).startswith("Undone.")
    assert "Wombats" not in server.run("export", "--format", "csv")


@pytest.fixture
def site(administrator):
    return Visitor(administrator)


def upload(site, content, name="notes.csv"):
    return site.client.post(UPLOAD, {"file": SimpleUploadedFile(name, content)}, follow=True)


def kept_uploads():
    files = [path.read_bytes() for path in Path(settings.DATA_DIR, "uploads").glob("*")]
    return files + [bytes(piece.content) for piece in UploadPiece.objects.all()]


def start(site, **fields):
    job = Import.objects.get()
    page = site.client.post(reverse("admin:rembric_import_start", args=[job.id]), fields)
    for thread in threading.enumerate():
        if thread.name == "import":
            thread.join()
    return site.open(job) if page.status_code == 302 else page


def test_an_upload_is_previewed_imported_and_undone(site, project):
    assert site.get(address(Import, "add")).request["PATH_INFO"] == UPLOAD
    assert "2 memories" in words(upload(site, samples.CSV.encode()))
    assert "not a valid slug" in words(start(site, project_0="No Slug"))
    assert "Would import 2 memories" in words(start(site, project_0="app", dry=""))
    assert not Memory.objects.exists()

    assert "Imported 2 memories" in words(start(site, project_0="app"))
    job = Import.objects.get()
    assert {each.actor_name for each in project.memories.all()} == {"admin"}
    assert kept_uploads() == []
    assert site.list(Import) == [job]
    site.do("undo", job)
    assert not Memory.objects.exists()


EXCEL = (
    "Notizen;;\r\nNr;Beschreibung;Date\r\n"
    "1;Größe prüfen, dann grüßen;01/02/2026\r\n2;Größe prüfen, dann grüßen;01/02/2026\r\n"
    "3;;03/02/2026\r\n"
).encode("cp1252")


def test_a_european_excel_file_takes_one_upload(site, project):
    page, answers = upload(site, EXCEL), {}
    address = reverse("admin:rembric_import_read", args=[Import.objects.get().id])
    assert "First say how" in words(start(site))
    for question, answer in {
        "Choose its encoding": {"encoding": "cp1252"},
        "Choose the column": {"column": "Beschreibung"},
        "the day or the month first": {"dates": "day-first"},
    }.items():
        assert question in words(page)
        assert "--" not in words(page)
        answers |= answer
        page = site.client.post(address, answers, follow=True)
    assert "Would import 1 memory; 1 skipped, 1 refused" in words(page)
    assert "Größe prüfen, dann grüßen project 2026-02-01" in words(page)

    assert "Check the preview again" in words(start(site, project_0="app", seen="older"))
    start(site, project_0="app")
    assert project.memories.get().content == "Größe prüfen, dann grüßen"


def test_a_preview_keeps_no_secret(site):
    secret = "ghp_" + "a1B2" * 9
    assert secret not in upload(site, f"content\nThe token is {secret}\n".encode()).text
    assert "The token is" in str(Import.objects.get().choices)
    assert secret not in str(Import.objects.get().choices)
    site.do("discard", Import.objects.get())


def test_undoing_an_import_says_what_stays(site, project):
    upload(site, samples.CSV.encode())
    start(site, project_0="app")
    site.do("confirm", Memory.objects.first())
    page = site.do("undo", Import.objects.get())
    assert "Partly undone. Rows of the import that stay" in words(page)
    assert Memory.objects.count() == 1


def test_an_upload_can_be_held_or_discarded(site, project):
    upload(site, samples.NOTES.encode(), "<b>.md")
    assert len(kept_uploads()) == 1
    site.do("discard", Import.objects.get())
    assert not any([kept_uploads(), Import.objects.exists()])

    assert "<b>" not in upload(site, samples.NOTES.encode(), "<b>.md").text
    start(site, project_0="app", hold="on")
    assert (Proposal.objects.count(), Memory.objects.count()) == (2, 0)


def test_no_upload_lies_about(site, monkeypatch):
    assert "The file is empty" in words(upload(site, b" "))
    upload(site, samples.CSV.encode())
    start(site, project_0="app", dry="")
    assert (upload_store.forget_old(), kept_uploads()) == (0, [samples.CSV.encode()])
    monkeypatch.setattr(upload_store, "KEPT", -upload_store.KEPT)
    assert (upload_store.forget_old(), kept_uploads()) == (1, [])


def test_an_undone_or_vanished_upload_can_be_discarded(site):
    upload(site, samples.CSV.encode())
    Import.objects.update(state=Import.State.UNDONE)
    site.do("discard", Import.objects.get())
    assert kept_uploads() == []

    upload(site, samples.CSV.encode())
    upload_store.remove(Import.objects.get())
    site.do("discard", Import.objects.get())
    assert not Import.objects.exists()


def test_a_copy_that_a_dead_server_was_reading_goes_with_its_upload(site):
    upload(site, samples.CSV.encode())
    with upload_store.scratch_file(Import.objects.get(), [b"a copy"]):
        site.do("discard", Import.objects.get())
        assert kept_uploads() == []


@pytest.mark.slow
def test_a_server_starts_by_deleting_such_copies():
    server = Server()
    folder = server.data_dir / "uploads"
    folder.mkdir(parents=True)
    for name in ("waiting", "waiting.copy"):
        (folder / name).touch()
    with server:
        assert [path.name for path in folder.iterdir()] == ["waiting"]


@pytest.mark.full
def test_another_machine_can_import_an_upload(site, project, settings, tmp_path, monkeypatch):
    monkeypatch.setattr(upload_store, "PIECE_BYTES", 7)
    upload(site, samples.CSV.encode())
    settings.DATA_DIR = tmp_path / "another-machine"

    assert "Imported 2 memories" in words(start(site, project_0="app"))
    assert kept_uploads() == []


@pytest.mark.full
def test_a_backup_leaves_out_uploads(site, tmp_path):
    upload(site, samples.CSV.encode())
    postgres.write_snapshot(tmp_path / "dump")

    dumped = subprocess.check_output(["pg_restore", "--file=-", tmp_path / "dump"], text=True)
    assert "notes.csv" in dumped
    assert samples.CSV.encode().hex() not in dumped


def test_a_curator_cannot_upload(default_project):
    site = Visitor(Person.objects.create(username="curator", role=Role.CURATOR, all_projects=True))
    assert upload(site, samples.CSV.encode()).status_code == 403
    assert site.get(address(Import, "changelist")).status_code == 403
