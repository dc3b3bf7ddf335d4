from django.db import models

from memories.policy import Policy


class ErasedText(models.Model):
    """All that is kept of an erased text: a digest, keyed so that no guess can be checked."""

    digest = models.CharField(primary_key=True, max_length=64)

    policy = Policy(
        codes="digest", not_exported="only this server's secret key can match it", undo=""
    )

    def __str__(self) -> str:
        return self.digest
