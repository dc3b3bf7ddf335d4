from collections.abc import Sequence

from sessions_app.extraction import trust
from sessions_app.extraction.episodes import Episode, Finding
from sessions_app.extraction.rules import find_rules
from sessions_app.extraction.statements import find_learnings

MOST_PER_TURN = 8


def find_lessons(episodes: Sequence[Episode]) -> list[Finding]:
    """What was said in the last of these turns. The earlier ones are its background."""
    turn = episodes[-1]
    learnings = find_learnings(turn.reply, trust.Sources(episodes))
    return [*find_rules(turn.prompt, turn.branch), *learnings][:MOST_PER_TURN]
