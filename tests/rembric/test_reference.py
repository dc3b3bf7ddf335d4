import re
from pathlib import Path

import pytest

from rembric import cli, reference
from rembric_client.cli import VERBS

DOCS = Path(__file__).parents[2] / "docs"


@pytest.mark.parametrize("name", reference.PAGES)
def test_generated_page_is_current(name):
    written = (DOCS / name).read_text(encoding="utf-8")
    assert written == reference.PAGES[name](), "Run `make docs`."


def test_every_verb_is_in_the_reference():
    page = reference.commands_page()
    assert [verb for verb in cli.SERVER_VERBS | VERBS if f"`rembric {verb}`" not in page] == []


def manual():
    pages = [*DOCS.parent.glob("*.md"), *DOCS.rglob("*.md")]
    return {page: page.read_text(encoding="utf-8") for page in pages}


def test_every_link_in_the_manual_leads_somewhere():
    pages, broken = manual(), []
    for page, text in pages.items():
        for path, _, anchor in re.findall(r"\]\((?!https?:)([^)#]*)(#([^)]+))?\)", text):
            target = (page.parent / path).resolve() if path else page
            headings = re.findall(r"^#+ (.*)", pages.get(target, ""), re.MULTILINE)
            anchors = [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]
            if not target.exists() or (anchor and anchor not in anchors):
                broken.append((page.name, path, anchor))
    assert broken == []


def test_every_source_file_that_the_manual_names_exists():
    source = r"`((?:rembric|rembric_client|sessions_app|oauth|memories|benchmarks)/[a-z_/.]*)`"
    named = {path for text in manual().values() for path in re.findall(source, text)}
    assert "memories/access.py" in named
    assert [path for path in named if not (DOCS.parent / path).exists()] == []
