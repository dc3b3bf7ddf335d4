from memories import projects
from memories.models import Memory, Proposal, Relation
from tests.rembric.dashboard.conftest import memory


def test_the_queue_empties_one_decision_at_a_time(shop, visitor):
    assert "1 of 5" in visitor.open("inbox")
    for label in ("Approve", "Keep the first", "Archive", "Compatible", "Confirm"):
        visitor.press(label)
    assert "Nothing needs you" in visitor.text
    assert memory("Refunds over 500 need a second approval").is_active
    assert memory("Webhooks retry 3 times").status == "superseded"
    assert memory("Carts expire after 14 days").status == "archived"
    assert memory("CI runs on Python 3.12").is_active
    assert not memory("Rotate the webhook secret").needs_review


def test_undo_brings_each_kind_of_item_back(shop, visitor):
    decisions = [(1, "Approve"), (1, "Reject"), (2, "Keep the second"), (3, "Confirm")]
    for at, label in [*decisions, (4, "Not a conflict"), (5, "Archive")]:
        visitor.open("inbox", at=at)
        item = visitor.response.context["row"]
        assert " of 4" in visitor.press(label)
        assert f"{at} of 5" in visitor.press("Undo")
        assert visitor.response.context["row"] == item


def test_keeping_the_second_supersedes_the_first(shop, visitor):
    visitor.open("inbox", kind="pending")
    visitor.press("Keep the second")
    assert list(memory("CI runs on Python 3.12").replaces.all()) == [
        memory("CI runs on Python 3.13")
    ]
    assert not Relation.objects.pending().filter(source__title__startswith="CI").exists()


def test_a_conflict_that_a_person_accepts_leaves_the_queue(shop, visitor):
    visitor.open(f"judgments/{Relation.objects.get(verb='conflicts_with').id}")
    visitor.press("Conflicts with")
    assert "Nothing needs you" in visitor.open("inbox", kind="conflict")


def test_a_proposal_that_changed_since_it_was_read_is_not_approved(shop, visitor):
    visitor.open("inbox")
    Proposal.objects.update(text="Something else.")
    assert "Read it again" in visitor.press("Approve")
    assert not Memory.objects.filter(title__startswith="Refunds").exists()


def test_an_archived_project_asks_for_nothing(shop, operator, visitor):
    projects.archive_project(operator, shop)
    assert "1 of 1" in visitor.open("inbox")
