from django.db import models


class ErasedText(models.Model):
    """All that is kept of an erased text: a digest, keyed so that no guess can be checked."""

    digest = models.CharField(primary_key=True, max_length=64)

    def __str__(self) -> str:
        return self.digest
