from django.db import models

from memories import clock
from memories.ids import new_id


class UlidModel(models.Model):
    """A row whose key is also its public id, which agents and summaries quote."""

    id = models.CharField(primary_key=True, max_length=64, default=new_id, editable=False)
    created_at = models.DateTimeField("created", default=clock.now, editable=False)

    class Meta:
        abstract = True
