"""The journal's actions, in plain words. A row's name takes the place of what is in braces."""

import re

DEEDS = {
    "memory_save": "saved {a memory}",
    "memory_revise": "revised {a memory}",
    "memory_merge": "merged memories into {one}",
    "memory_supersede": "superseded {a memory}",
    "memory_affirm": "confirmed {a memory}",
    "memory_refute": "refuted {a memory}",
    "memory_archive": "archived {a memory}",
    "memory_restore": "restored {a memory}",
    "memory_pin": "pinned {a memory}",
    "memory_unpin": "unpinned {a memory}",
    "memory_move": "moved {a memory} to another project",
    "memory_move_in": "moved {a memory} here",
    "memory_decay": "archived {a memory} as unused",
    "memory_shelve": "stopped injecting {a memory}",
    "fixes_doubt": "stopped injecting fixes that release 1.0 learned",
    "memory_stale": "marked {a memory} as citing a missing file",
    "memory_fresh": "found the files of {a memory} again",
    "archived_memory_purge": "purged archived memories",
    "outcome_judge": "judged a recall",
    "judgment_verdict": "judged {a pair of memories}",
    "judgment_orphan": "gave up on {a judgment}",
    "prompt_save": "saved {a prompt}",
    "prompt_delete": "deleted {a prompt}",
    "prompt_restore": "restored {a prompt}",
    "prompt_purge": "purged deleted prompts",
    "proposal_file": "asked for approval of {a write}",
    "proposal_approve": "approved {a proposal}",
    "proposal_approve_edited": "edited and approved {a proposal}",
    "proposal_reject": "rejected {a proposal}",
    "session_start": "started {a session}",
    "session_describe": "described {a session}",
    "session_end": "ended {a session}",
    "session_resume": "resumed {a session}",
    "session_abandon": "abandoned {a session}",
    "session_delete": "deleted {a session}",
    "session_undelete": "restored {a session}",
    "session_purge": "purged empty sessions",
    "summary_write": "wrote the summary of {a session}",
    "summary_restore": "restored an earlier summary of {a session}",
    "checkpoint_save": "saved a checkpoint",
    "traces_view": "looked at somebody’s turns",
    "exchange_delete": "deleted an exchange",
    "conversation_delete": "deleted the conversation of {a session}",
    "pin_add": "pinned {a line}",
    "pin_clear": "unpinned {a line}",
    "pin_restore": "pinned {a line} again",
    "handoff_leave": "left a handoff",
    "handoff_answer": "answered {a handoff}",
    "project_create": "created {a project}",
    "project_rename": "renamed {a project}",
    "project_archive": "archived {a project}",
    "project_unarchive": "unarchived {a project}",
    "project_policy": "changed whether writes to {a project} need approval",
    "project_capture_policy": "changed what {a project} captures",
    "project_learning_policy": "changed what {a project} learns",
    "project_history_period": "changed how long {a project} keeps its history",
    "repository_bind": "bound {a repository}",
    "repository_unbind": "unbound {a repository}",
    "repository_discard": "discarded {a pending repository}",
    "repository_restore": "restored {a pending repository}",
    "person_create": "added {a person}",
    "person_change": "changed the rights of {a person}",
    "person_password": "set the password of {a person}",
    "person_deactivate": "deactivated {a person}",
    "person_reactivate": "reactivated {a person}",
    "token_create": "created a token",
    "token_rotate": "rotated a token",
    "token_revoke": "revoked a token",
    "token_delete": "deleted a token",
    "grant_create": "authorized {an app}",
    "grant_revoke": "revoked the access of {an app}",
    "client_revoke": "removed an OAuth client",
    "sign_in": "signed in",
    "sign_in_failed": "refused a sign-in",
    "import": "imported {a file}",
    "import_discard": "discarded an upload",
    "memory_sync": "brought {a memory} in line with its file",
    "export": "exported {projects}",
    "export_everyone": "exported everybody’s data",
    "backup": "took a backup",
    "backup_download": "downloaded a backup",
    "restore": "restored a backup",
    "erase": "erased text for good",
    "undo": "undid a change",
}
_NOUNS = {
    "memory_copy": "copy in the other project",
    "memory_pin": "pin of a memory",
    "description": "description of a session",
    "outcome": "verdict on a recall",
    "shelving": "memory",
    "staleness": "memory",
    "export": "project",
}
_OBJECT = re.compile(r"\{(.*)\}")


def deed(action: str, subject: str = "") -> str:
    """The words that follow the actor's name."""
    words = DEEDS.get(action) or f"made a change ({action.replace('_', ' ')})"
    if subject and not _OBJECT.search(words):
        return f"{words}: {subject}"
    return _OBJECT.sub(lambda found: subject or found[1], words)


def noun_of(kind: str) -> str:
    """What a change of this kind is about."""
    return _NOUNS.get(kind) or kind.replace("_", " ")
