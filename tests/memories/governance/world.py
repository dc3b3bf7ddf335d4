"""One row of every kind that admin shows, each made through its own operation."""

import hashlib
from contextlib import suppress

from oauth2_provider.models import Application

from memories import projects
from memories.access import Role, system_actor
from memories.errors import Held
from memories.judgments.confirmations import confirm_memories
from memories.judgments.relations import Verdict, compare
from memories.models import PendingRepository
from memories.prompts import save_prompt
from memories.repositories.bindings import bind_repository
from memories.saving import Draft, save_memory
from oauth import grants, people, tokens
from oauth.invitations import invite
from rembric.models import Import
from sessions_app.lifecycle import start_session
from sessions_app.notes.handoffs import answer_handoff, leave_handoff
from sessions_app.notes.pins import pin_text
from sessions_app.summaries import write_summary


def populate(project, text):
    """Every piece of text in the rows starts with `text`. Returns the rows."""
    operator, key = system_actor("operator"), hashlib.sha1(text.encode()).hexdigest()
    person = people.create_person(operator, key[:8], role=Role.CURATOR, projects=[project])
    token = tokens.create_token(operator, person, text, projects=[project]).token
    client = Application.objects.create(name=text, redirect_uris="https://example.com/back")
    grant = grants.create_grant(person, client, key, projects=[project], read_only=True)
    agent = token.as_actor()

    session = start_session(agent, project, agent=text, description=text).session
    for summary in (text, f"{text} again"):
        write_summary(agent, session, summary=summary, title=text, final=True)

    def save(content, topic_key=None):
        draft = Draft(type="project", title=text, content=content, topic_key=topic_key)
        return save_memory(agent, project, draft, session_id=session.id, agent=text).memory

    other, old, memory = save(f"{text} one"), save(f"{text} two", text), save(f"{text} 3", text)
    confirm_memories(agent, project, [memory.id], "refute", text)
    compare(agent, project, memory.id, other.id, Verdict("scoped", text))
    verdict = Verdict("related", text, evidence={text: text})
    relation, entry = compare(agent, project, memory.id, other.id, verdict)
    prompt = save_prompt(
        agent, project, title=text, content=text, tags=[text], session_id=session.id
    )
    pin, _ = pin_text(agent, project, text, scope="branch", branch=text)
    handoff = leave_handoff(agent, project, text, to=text, session_id=session.id)
    answer_handoff(agent, project, handoff.id, "block", text)
    binding = bind_repository(operator, project, key, [f"https://example.com/{key}"])
    pending = PendingRepository.objects.create(
        fingerprint=key[::-1], kind="suggestion", project=project, root_name=text
    )

    report = {"summary": text, "reasons": [{"reason": text, "places": [text], "count": 1}]}
    job = Import.objects.create(name=text, format="CSV", actor_name=text, error=text, report=report)

    projects.set_approval_policy(operator, project, True)
    with suppress(Held):
        save(f"{text} four", text)
    projects.set_approval_policy(operator, project, False)
    projects.rename_project(operator, project, text)
    invitation, _ = invite(operator, role=Role.VIEWER, projects=[project], label=text)
    proposal, version = project.proposals.latest("id"), session.versions.latest("id")
    return [
        *(memory, old, relation, proposal, prompt, session, version, entry, pin, handoff),
        *(project, binding, pending, person, token, grant, client, job, invitation),
    ]
