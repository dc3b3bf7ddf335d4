import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sessions_app.extraction import commands, errors, shell
from sessions_app.extraction.episodes import Step


@pytest.mark.parametrize(
    ("line", "texts"),
    [
        ("a 1 && b 2>&1 | c; d", ["a 1", "b", "c", "d"]),
        ('cog -p "import sys; x && y" a.md', ['cog -p "import sys; x && y" a.md']),
        ("python -c 'a\nb'\nmake", ["python -c 'a\nb'", "make"]),
        ("cat > f <<'END' && make\nrm -rf x\nEND\nls", ["cat", "make", "ls"]),
        ("(cd web && A=1 npm test) # then; more", ["cd web", "A=1 npm test"]),
        ("echo $(a; b)", ["echo $(a; b)"]),
    ],
)
def test_a_line_is_split_where_the_shell_splits_it(line, texts):
    assert [each.text for each in shell.parse(line)] == texts


def test_what_is_not_bash_is_not_guessed_at():
    assert shell.parse("echo 'unclosed") is None
    assert shell.parse("a && " * shell.LONGEST_LINE) is None


@given(st.lists(st.text(st.characters(min_codepoint=32, exclude_characters="'"), min_size=1)))
def test_quoted_arguments_stay_whole(words):
    line = " ".join(["tool", *(f"'{word}'" for word in words)])
    if not any("\ud800" <= letter <= "\udfff" for letter in line):
        assert [list(each.words) for each in shell.parse(line)] == [shlex.split(line)]


@given(st.text("ab |&;()<>'\"$`\n\\={}#!-"))
def test_any_line_can_be_read(line):
    step = Step(category="shell", command=line, output="ok")
    assert not (commands.has_passed(step) and commands.has_failed(step))
    assert all(isinstance(path, str) for path in commands.files_written(step))


@pytest.mark.parametrize(
    ("line", "output", "passed", "failed"),
    [
        ("pytest", "", True, False),
        ("pytest | tail -3", "3 passed", True, False),
        ("pytest | tail -3", "1 failed", False, True),
        ("pytest | grep slow", "slow: 2 s", False, False),
        ("pytest &", "[1] 77", False, False),
        ("pytest >/dev/null; ls", "", False, False),
    ],
)
def test_a_hidden_status_is_no_success(line, output, passed, failed):
    step = Step(category="shell", command=line, output=output)
    assert (commands.has_passed(step), commands.has_failed(step)) == (passed, failed)


@pytest.mark.parametrize("marker", ["E   ", ""])
def test_the_error_is_not_the_code_that_a_traceback_quotes(marker):
    output = f'''
    def save(row):
        """Saves it.

        :raises ValueError: if the row is missing
        """
>       db.execute(row)
{marker}sqlite3.OperationalError: no such table: rows
'''
    assert errors.error_line(output) == "sqlite3.OperationalError: no such table: rows"
