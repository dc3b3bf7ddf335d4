from collections.abc import Sequence

from sessions_app.learning.finding import prose, trust
from sessions_app.learning.finding.episodes import Episode, Finding
from sessions_app.learning.finding.fixes import find_fixes
from sessions_app.learning.finding.rules import find_rules
from sessions_app.learning.finding.statements import find_learnings

MOST_PER_TURN = 8


def find_lessons(episodes: Sequence[Episode]) -> list[Finding]:
    """What the last of these turns teaches. The earlier ones are its background."""
    turn, sources = episodes[-1], trust.Sources(episodes)
    found = [*find_rules(turn.prompt), *find_fixes(episodes, sources)]
    found += [
        learning
        for learning in find_learnings(turn.reply, sources)
        if all(prose.share_within(learning.gist, other.content) < 0.6 for other in found)
    ]
    return found[:MOST_PER_TURN]
