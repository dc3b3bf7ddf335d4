from oauth.models import Person
from tests.releases.frozen import missing_from
from tests.rembric.transfer.conftest import transfer  # noqa: F401


def test_an_old_export_is_imported_whole(release, transfer):  # noqa: F811
    Person.objects.create(username="reviewer")

    report = transfer.take(release.folder / "export.jsonl")

    assert report.notes == []
    assert missing_from(transfer.export(), release.export()) == []
