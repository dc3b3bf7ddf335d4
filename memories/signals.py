"""How higher apps take part in this app's operations. Each is sent inside the transaction."""

from django.dispatch import Signal

project_created = Signal()  # project, actor
session_used = Signal()  # session_id: something was written on that session's behalf
proposal_approving = (
    Signal()
)  # proposal: returns the other projects that its receiver will write to
proposal_approved = Signal()  # proposal, entry: its write has been made
approval_policy_set = Signal()  # project
