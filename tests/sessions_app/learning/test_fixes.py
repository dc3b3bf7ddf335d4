from datetime import timedelta

import pytest

from memories import clock, journal, proposals
from memories.judgments.confirmations import confirm_memories
from memories.lifecycle import archive_memories
from memories.models import JournalEntry, Memory, Proposal
from sessions_app.capture.retention import expire_traces
from sessions_app.learning.outcomes import report_outcome
from sessions_app.learning.upgrade import judge_old_fixes
from sessions_app.models import Lesson, Repair, Turn
from sessions_app.tasks import history_backlog
from tests.agent import Agent
from tests.hooks import Hooks
from tests.sessions_app.learning.conftest import FIX, live, play, prove

ERROR = "Error: the schema cache is missing"
RECIPE = (
    f"user: Build it.\nfail: make site\n  {ERROR}\nok: make schema\nok: make site\nreply: Done."
)
LESSON = f'`make site` failed with "{ERROR}". It passed after running `make schema`.'
PROVEN = f"{LESSON} This has come up in more than one session."


def turn(*steps):
    return "\n".join(["user: Carry on.", *steps, "reply: Done."])


def after_failure(hooks, output=ERROR, command="make site"):
    return hooks.block(output, "failure", command=command)


def test_a_fix_seen_once_is_only_told_as_what_followed(hooks, project):
    play(hooks, RECIPE)

    assert not Lesson.objects.exists()
    assert "no proof of a cause" in after_failure(hooks)
    assert LESSON in after_failure(hooks)
    assert after_failure(Hooks(project, "ben")) == ""
    found = Agent(hooks.secret, "/mcp/app").call("memory.diagnose", error=ERROR)
    assert (found["matches"], [row["happened"] for row in found["history"]]) == ([], [LESSON])


def test_diagnose_says_what_followed_an_error_that_was_never_fixed(hooks, project):
    play(hooks, f"user: Build it.\nfail: make site\n  {ERROR}\nreply: I left the docs unbuilt.")

    [row] = Agent(hooks.secret, "/mcp/app").call("memory.diagnose", error=ERROR)["history"]

    assert row["happened"].endswith("then said: I left the docs unbuilt.")
    ben = Agent(Hooks(project, "ben").secret, "/mcp/app")
    assert ben.call("memory.diagnose", error=ERROR)["history"] == []


@pytest.mark.parametrize("again", [RECIPE, turn(f"fail: make site\n  {ERROR}")])
def test_it_goes_live_when_the_error_comes_back_in_another_session(again, hooks):
    play(hooks, f"{RECIPE}\n{RECIPE}")
    assert live() == []
    play(hooks, again)
    assert live() == [PROVEN]
    assert after_failure(hooks).count(LESSON) == 1


def test_an_explained_fix_waits_for_approval_or_a_second_session(hooks, operator):
    play(hooks, FIX)
    assert live() == []
    assert Proposal.objects.pending().get().text.startswith("A replayed webhook only verifies if")

    play(hooks, FIX)
    assert live()[0].endswith("It passed after editing app/replay.py.")

    journal.undo(operator, JournalEntry.objects.get(action="proposal_approve"))
    play(hooks, FIX)
    assert live() == []
    proposals.approve(operator, Proposal.objects.get())
    assert "raw bytes" in after_failure(hooks, "SignatureError: digest mismatch at on in /tmp/x")


@pytest.mark.parametrize(
    "steps",
    [
        (
            "fail: pip install -q --group dev\n  no such option: --group",
            "edit: pyproject.toml",
            "ok: pip install -q -e .",
        ),
        ("fail: pip install -q --group dev\n  no such option: --group", "ok: pip install -q -e ."),
        (f"fail: task run site\n  {ERROR}", "ok: task run clean", "ok: task run docs"),
        (f"fail: pytest\n  {ERROR}", "ok: make schema", "ok: pytest tests/test_a.py"),
        (f"fail: pytest\n  {ERROR}", "ok: make schema", "ok: pytest | grep slow"),
        (f"fail: make site\n  {ERROR}", "ok: make site"),
        (f"fail: make site\n  {ERROR}", "ok: git stash", "ok: make site"),
        (
            f"fail: make site\n  {ERROR}",
            "ok: make x",
            f"fail: make site\n  {ERROR}",
            "ok: make site",
        ),
        ("edit: a.py", f"fail: make site\n  {ERROR}", "edit: a.py", "ok: make site"),
        (f"fail: git commit -m x\n  {ERROR}", "ok: HUSKY=0 git commit -m x"),
        ("fail: make site\n  Error: the request timed out", "ok: make schema", "ok: make site"),
        ("fail: git add a.py out/b.js\n  error: 'out/b.js' is ignored", "ok: git add a.py"),
        ("fail: git merge a/b\n  Error: a hook denied this", "ok: git pull . a/b"),
    ],
)
def test_these_teach_nothing_however_often_they_happen(steps, hooks):
    prove(hooks, turn(*steps))
    assert not Lesson.objects.exists()
    assert not Repair.objects.exists()


def test_the_only_line_of_a_failure_is_its_error_however_it_is_worded(hooks):
    prove(hooks, RECIPE.replace(ERROR, "build constraints exclude every file"))
    assert "make schema" in after_failure(hooks, "build constraints exclude every file")


@pytest.mark.parametrize("error", ["✗ Build failed in 849ms", "Error: expect(a).toBe(b) here"])
def test_an_error_that_any_failure_gives_proves_nothing(error, hooks):
    prove(hooks, RECIPE.replace(ERROR, error))
    assert (live(), after_failure(hooks, error)) == ([], "")


def test_remedies_that_disagree_prove_nothing(hooks):
    play(hooks, RECIPE)
    play(hooks, RECIPE.replace("make schema", "make icons"))
    play(hooks, turn(f"fail: make site\n  {ERROR}"))
    assert (live(), after_failure(hooks)) == ([], "")


@pytest.mark.parametrize(
    "remedy",
    ["pip install -U pip && pip install pytest", 'cog -r -p "import sys, os; x = 1" docs/help.md'],
)
def test_a_remedy_is_told_whole(remedy, hooks):
    prove(hooks, turn("fail: pytest\n  sh: pytest: not found", f"ok: {remedy}", "ok: pytest"))
    assert f"It passed after running `{remedy}`." in live()[0]


@pytest.mark.parametrize(
    ("failed", "error", "worked", "told"),
    [
        ("wrap make all", "error: unknown command 'make'", "make all", "without `wrap`"),
        ("hub show 7 --long", "unknown flag: --long", "hub show 7", "without `--long`"),
        ("hub show 7 --long", "unknown flag: --long", "hub show 7 -l", "`-l` in place of `--long`"),
        ("hub edit 12", "Error: that API is gone", "hub api pulls/12", "was run in its place"),
        ("make site", "Error: no rule for site", "cd web && make site", "when run from `web`"),
        ("bin/go x", "sh: bin/go: no such file", "/opt/bin/go x", "It worked as `/opt/bin/go`"),
    ],
)
def test_a_command_that_works_when_reworded(failed, error, worked, told, hooks):
    prove(hooks, turn(f"fail: {failed}\n  {error}", f"ok: {worked}"))
    assert told in live()[0]
    assert told in after_failure(hooks, error, failed)


def test_after_a_failure_only_the_same_error_is_answered(hooks):
    prove(hooks, RECIPE)
    prove(hooks, turn("fail: hub show --long\n  unknown flag: --long", "ok: hub show"))
    hooks.save("The site is built from the schema, and its cache is in var/.")
    hooks.save("When the font index is corrupt, delete var/fonts.")

    assert after_failure(hooks, "Error: the font cache is missing") == ""
    assert after_failure(hooks, "unknown flag: --long", "other --long") == ""
    assert "var/fonts" in after_failure(hooks, "Error: font index is corrupt")


def test_an_error_may_differ_in_a_name_once_one_remedy_has_cured_both(hooks):
    def missing(name, folder="build/stale"):
        return f"Error: Cannot find module '{name}' from '{folder}/{name}.js'"

    for name in ("left", "right"):
        play(hooks, RECIPE.replace(ERROR, missing(name)))

    assert "Cannot find module '…' from 'build/stale/…'" in live()[0]
    assert "make schema" in after_failure(hooks, missing("third"))
    assert after_failure(hooks, missing("third", "src/app")) == ""


@pytest.mark.parametrize(
    ("steps", "values", "told"),
    [
        (
            "fail: hub edit {0}\n  Error: that API is gone\nok: hub api pulls/{0} -n 2",
            ("12", "345"),
            '`hub edit N` failed with "Error: that API is gone". `hub api pulls/N -n 2` was',
        ),
        (
            "fail: git log {0}\n  fatal: unknown revision '{0}'\nok: git fetch\nok: git log {0}",
            ("v1.2", "v1.3"),
            "`git log vN.N` failed with \"fatal: unknown revision 'vN.N'\". It passed after",
        ),
        (
            "fail: pack {0}\n  Error: no seal on '{0}'\nok: seal {0}\nok: pack {0}",
            ("src/a.py", "lib/b.py"),
            "on 'PATH'\". It passed after running `seal PATH`",
        ),
    ],
)
def test_what_differed_between_the_sessions_is_left_out(steps, values, told, hooks):
    for value in values:
        play(hooks, turn(steps.format(value)))
    assert told in live()[0]


def test_the_same_wording_from_another_command_is_not_answered(hooks):
    error = "fatal: the path '{}' does not match any file".format
    for name in ("a.py", "b.md"):
        play(hooks, turn(f"fail: git add {name}\n  {error(name)}", f"ok: cd /w && git add {name}"))

    assert "from `/w`" in after_failure(hooks, error("c.js"), "git add c.js")
    assert after_failure(hooks, error("c.js"), "git rm c.js") == ""


def test_one_remedy_is_one_memory_and_stays_forgotten(hooks, project):
    other = "Error: the schema is not sorted"
    prove(hooks, RECIPE)
    prove(hooks, RECIPE.replace(ERROR, other))
    assert live() == [PROVEN]
    assert LESSON in after_failure(hooks, other)

    archive_memories(hooks.actor, project, [Memory.objects.get().id])
    prove(hooks, RECIPE)
    assert after_failure(hooks) == after_failure(hooks, other) == ""


def test_a_repair_expires_with_the_tool_output(hooks):
    play(hooks, RECIPE)
    Turn.objects.update(changed_at=clock.now() - timedelta(days=31))
    expire_traces()
    assert not Repair.objects.exists()


def old_fix(hooks, error, turns=()):
    memory = hooks.save(f'`make site` failed with "{error}"; fixed by running `make schema`.')
    Memory.objects.filter(id=memory.id).update(tags=["learned"])
    signature = error.lower().replace(":", "")
    fields = {"kind": "fix", "fingerprint": signature, "error": signature, "command": "make site"}
    lesson = Lesson.objects.create(
        project=hooks.project, memory=memory, person=hooks.person, times_taught=2, **fields
    )
    lesson.turns.add(*turns)
    return memory


def test_an_upgrade_sends_doubtful_fixes_to_review_as_one_entry(hooks, project, operator):
    prove(hooks, RECIPE)
    Lesson.objects.all().delete()
    Memory.objects.update(status="archived")
    errors = [ERROR, *(f"Error: the {name} index is corrupt" for name in ("font", "icon", "tag"))]
    _, confirmed, *doubted = [old_fix(hooks, error, Turn.objects.all()) for error in errors]
    confirm_memories(hooks.actor, project, [confirmed.id])

    def injected():
        return [bool(after_failure(hooks, error)) for error in errors]

    assert judge_old_fixes() == 4
    report_outcome(hooks.actor, project, [doubted[0].id], "failure")
    assert injected() == [True, True, False, False]
    assert all(Memory.objects.get(id=memory.id).needs_review for memory in doubted)

    assert journal.undo(operator, JournalEntry.objects.get(action="fixes_doubt")).skipped == []
    assert judge_old_fixes() == 0
    assert injected() == [True] * 4


def test_a_doubted_fix_gives_way_to_one_that_is_borne_out(hooks):
    old_fix(hooks, ERROR)
    judge_old_fixes()
    prove(hooks, RECIPE)
    assert after_failure(hooks).count("make schema") == 1
    assert LESSON in after_failure(hooks)


@pytest.mark.model
def test_a_fix_that_was_explained_once_reaches_a_related_first_prompt(hooks):
    play(hooks, FIX)
    play(hooks, "user: Make the footer darker.\nedit: footer.css\nreply: It is darker now.")
    history_backlog(30)
    prompt = "Add a second replay target and make sure the signature still verifies."
    assert "raw bytes were stored" in hooks.block(prompt, briefing=True)
