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
