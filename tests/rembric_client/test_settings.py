import pytest

from rembric_client import settings
from rembric_client.settings import Settings


def written(here, content):
    path = here.repository / ".rembric"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return str(path)


@pytest.mark.parametrize(
    "content",
    [
        "PROJECT_SLUG=shop",
        'export PROJECT_SLUG="shop"  # ours\n',
        "# PROJECT_SLUG=old\r\n\r\n  project_slug = 'shop'\r\n",
        "PROJECT_SLUG=shop\t# a comment\r",
        "REMBRIC_PROJECT_SLUG=“shop”\n",
        *(
            "\ufeffPROJECT_SLUG=shop\r\n".encode(each)
            for each in ("utf-8", "utf-16-le", "utf-16-be")
        ),
        "PROJECT_SLUG=shop\n".encode("utf-16-le"),
        "# café\nPROJECT_SLUG=shop\n".encode("cp1252"),
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(here, content):
    assert settings.read_file(written(here, content)) == {"PROJECT_SLUG": "shop"}


def test_the_environment_outranks_the_file_which_outranks_the_flags(here, monkeypatch):
    file = written(here, "BUDGET=200\nPOINTERS=off\n")
    monkeypatch.setenv("REMBRIC_BUDGET", "300")

    found = Settings({"budget": "100", "pointers": True, "briefing": False}, file)

    assert (found.budget, found.pointers, found.briefing, found.recall) == (300, False, False, True)


def test_a_file_can_narrow_capture_and_never_widen_it(here, monkeypatch):
    assert not Settings({"capture": False}, written(here, "CAPTURE=on")).capture
    monkeypatch.setenv("REMBRIC_CAPTURE", "on")
    assert not Settings({}, written(here, "CAPTURE=off")).capture
    assert not Settings({}, written(here, "CAPTURE=of")).capture


def test_denied_paths_add_up(here, monkeypatch):
    monkeypatch.setenv("REMBRIC_DENY", "c")
    file = written(here, "DENY=\nDENY='*.csv', \"b b\"\nDENY=dumps/**")

    assert Settings({"deny": "a"}, file).deny == ["a", "*.csv", "b b", "dumps/**", "c"]


def test_a_bad_value_and_a_forbidden_name_are_named(here):
    found = Settings({}, written(here, "BUDGET=lots\nREMBRIC_API_TOKEN=abc\nPIN_SCOPE=all"))

    assert (found.budget, found.pin_scope) == (1500, "project")
    assert [problem.split()[0] for problem in found.problems[:2]] == ["BUDGET", "PIN_SCOPE"]
    assert "API_TOKEN" in found.problems[2]


def test_a_long_list_of_quoted_patterns_is_read_whole(tmp_path):
    patterns = [f"folder{number}" for number in range(2000)]
    (file := tmp_path / ".rembric").write_text(f"DENY={', '.join(map(repr, patterns))} # Ours")

    assert Settings({}, str(file)).deny == patterns
