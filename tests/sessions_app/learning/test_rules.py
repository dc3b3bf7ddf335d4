import pytest

from memories import proposals
from memories.models import Memory, Proposal
from sessions_app.extraction.rules import find_rules
from tests.hooks import Hooks
from tests.sessions_app.learning.conftest import RULE, live, play

REVERSALS = [
    (
        "Always run migrations before the deploy.",
        "From now on, always run migrations after the deploy.",
    ),
    (
        "Always keep the debug toolbar on in staging.",
        "From now on, always keep the debug toolbar off in staging.",
    ),
    (
        "Always merge main into the release branch.",
        "From now on, always merge the release branch into main.",
    ),
    ("always run black before you commit", "we use ruff format now, not black. sorry"),
    ("Always squash the commits of a branch.", "Never squash the commits of a branch."),
    ("Always wrap lines at 80 columns.", "From now on wrap lines at 100 columns."),
    ("Always build the image with the cache.", "Always build the image without the cache."),
    ("Always prefer tabs over spaces.", "From now on prefer spaces over tabs."),
    ("Always install with npm.", "From now on install with pnpm instead of npm."),
]


def say(hooks, *prompts, **envelope):
    for prompt in prompts:
        play(hooks, f"user: {prompt}\nreply: Understood.", **envelope)


def briefing(hooks, **fields):
    hooks.seen = []
    return hooks.block("hello", briefing=True, **fields).partition("## Where work")[0]


@pytest.mark.parametrize(("first", "second"), REVERSALS)
def test_a_reversal_replaces_the_rule_that_it_turns_around(first, second, hooks):
    say(hooks, first, second)
    assert live() == [each.content for each in find_rules(second)]
    assert Memory.objects.active().get().replaces.get().status == "superseded"


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("Always run migrations before the deploy.", "Always run smoke tests after the deploy."),
        ("Always run the tests before you merge.", "Always rebase, never merge."),
        ("Always indent with spaces.", "From now on, in Makefiles use tabs, not spaces."),
        ("Always use type hints.", "Always use pathlib."),
        ("Always run black.", "Never run black on generated files."),
    ],
)
def test_a_rule_that_is_only_different_stands_beside_the_first(first, second, hooks):
    say(hooks, first, second)
    assert len(live()) == 2


def test_a_reversed_rule_leaves_the_inbox_and_others_may_still_hold_it(hooks, project):
    ben = Hooks(project, "ben")
    first, second = REVERSALS[0]
    say(hooks, first, second)
    assert Proposal.objects.pending().get().text == second

    say(ben, first)
    assert first in briefing(ben)
    assert first not in briefing(hooks)


def test_approving_a_reversal_replaces_the_projects_rule(hooks, project):
    curator = Hooks(project, "ben").person.as_actor()
    for rule in REVERSALS[0]:
        say(hooks, rule)
        proposals.approve(curator, Proposal.objects.pending().get())
    assert live() == [REVERSALS[0][1]]


def test_a_rule_taught_in_two_shared_projects_holds_in_both(hooks, project, other_project):
    curator, elsewhere = Hooks(project, "ben").person.as_actor(), Hooks(other_project)
    play(hooks, RULE)
    play(elsewhere, RULE)
    assert ["pnpm" in briefing(each) for each in (hooks, elsewhere)] == [True, True]

    proposals.approve(curator, other_project.proposals.get())
    assert [briefing(each).count("pnpm") for each in (hooks, elsewhere)] == [1, 1]


def test_a_rule_for_this_branch_holds_on_that_branch(hooks):
    say(hooks, "on this branch never run the migrations")
    assert live() == []

    say(hooks, "on this branch never run the migrations", branch="spike")
    assert "migrations" in briefing(hooks, branch="spike")
    assert "migrations" not in briefing(hooks, branch="main")

    say(hooks, "Never run the migrations.", branch="spike")
    assert "migrations" in briefing(hooks, branch="main")


@pytest.mark.parametrize(
    "prompt",
    [
        "I want to add tests so that we don't miss such things going forward",
        "in future, we can learn from the failures and add them as examples",
        "The handler never closes the file, please fix it",
        "Never seen this error, what is it",
        "Always show the total in the header",
        "Build an importer. Never overwrite a row.",
        "I prefer the second layout",
        "The build is red. Fix it, and add this to your memory.",
        "Update CLAUDE.md and make sure that you don't drop the intro",
        "In AGENTS.md mention how we should deploy",
        "Use the staging bucket for now. Remember that.",
        "Make a note of these and address them in the next ticket",
        "in this repo we want to try the wrapper script",
        "We always meant to merge the two modules.",
        "For now, never touch the vendor folder.",
        '<teammate-message teammate_id="a">Never push to main.</teammate-message>',
        "Implement the following plan:\n\nNever push to main.",
    ],
)
def test_these_are_no_plain_rules(prompt):
    assert not any(finding.verified for finding in find_rules(prompt))


@pytest.mark.parametrize(
    "prompt",
    [
        "Never log email addresses. Now add the audit table.",
        "Add the audit table. From now on store times in UTC.",
        "fine, but from now on wrap every error",
        "Before you say that it is done, always run make check.",
        "In future, tag releases with a v prefix.",
        "We don't mock the database in this project.",
    ],
)
def test_these_are_plain_rules(prompt):
    assert [finding.verified for finding in find_rules(prompt)] == [True]


@pytest.mark.parametrize(
    ("prompt", "rule"),
    [
        ("Add to CLAUDE.md that migrations must be undoable", "Migrations must be undoable."),
        ("make a note: we don't want new packages", "We don't want new packages."),
        ("Use UTC in logs. Put this in your memory.", "Use UTC in logs."),
        ("Never edit dist. Add that to AGENTS.md", "Never edit dist."),
        ("prefer small commits, remember that", "Prefer small commits."),
        (
            "Close the ticket. The proxy is gone. Just use the API going forward.",
            "The proxy is gone. Just use the API going forward.",
        ),
    ],
)
def test_a_rule_is_kept_with_its_meaning_and_without_the_request(prompt, rule):
    assert [(each.content, each.verified) for each in find_rules(prompt)] == [(rule, True)]


def test_an_instruction_of_three_sessions_is_proposed_once(hooks):
    chore = "Commit and push the changes."
    say(hooks, *(f"{chore} {how}" for how in ("Use a feature branch.", "use a feature branch!")))
    say(hooks, "Use a feature branch.", attended=False)
    assert not Proposal.objects.exists()

    say(hooks, f"{chore} Please use feature branches.", "use a feature branch")
    assert Proposal.objects.get().text == "Use feature branches."
    assert live() == []


@pytest.mark.model
def test_a_repeat_is_known_in_other_words(hooks):
    say(hooks, "Run the linter before you commit.", "Keep the README short.")
    say(hooks, "Don't forget to lint before committing.", "Please lint first, then commit.")
    assert Proposal.objects.get().text == "Lint first, then commit."
