from django.db import models

from memories.policy import WORKING_STATE, Policy


class Distillation(models.Model):
    """How far a language model has got with one session. It holds no text."""

    class State(models.TextChoices):
        OPEN = "open", "Being read, or to be tried again"
        DONE = "done", "Read"
        SLIGHT = "slight", "Too slight to read, unless it goes on"

    session = models.OneToOneField(
        "sessions_app.Session", models.CASCADE, primary_key=True, related_name="distillation"
    )
    state = models.CharField(max_length=8, choices=State, default=State.OPEN)
    attempts = models.PositiveSmallIntegerField(default=0)
    held_until = models.DateTimeField(help_text="Nobody else is given the session before then.")
    known = models.JSONField(default=list, help_text="The ids of the memories in its prompt.")

    policy = Policy(codes="known", not_exported=WORKING_STATE, undo="")

    def __str__(self) -> str:
        return f"{self.session_id}: {self.state}"
