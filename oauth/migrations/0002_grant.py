import uuid

import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models

import memories.clock
import memories.ids


class Migration(migrations.Migration):
    """A grant needs the toolkit's clients, which in turn need our people."""

    dependencies = [
        ("oauth", "0001_initial"),
        migrations.swappable_dependency(settings.OAUTH2_PROVIDER_APPLICATION_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Grant",
            fields=[
                (
                    "id",
                    models.CharField(
                        default=memories.ids.new_id,
                        editable=False,
                        max_length=64,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                (
                    "created_at",
                    models.DateTimeField(
                        default=memories.clock.now, editable=False, verbose_name="created"
                    ),
                ),
                ("read_only", models.BooleanField(default=False)),
                ("all_projects", models.BooleanField(default=False)),
                (
                    "reaches_private",
                    models.BooleanField(
                        default=True,
                        editable=False,
                        help_text="Reaches its person's private project.",
                    ),
                ),
                ("expires_at", models.DateTimeField(blank=True, null=True, verbose_name="expires")),
                (
                    "revoked_at",
                    models.DateTimeField(editable=False, null=True, verbose_name="revoked"),
                ),
                (
                    "last_used_at",
                    models.DateTimeField(editable=False, null=True, verbose_name="last used"),
                ),
                ("code_digest", models.CharField(editable=False, max_length=64, unique=True)),
                ("token_family", models.UUIDField(default=uuid.uuid4, editable=False, unique=True)),
                (
                    "client",
                    models.ForeignKey(
                        editable=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="approvals",
                        to=settings.OAUTH2_PROVIDER_APPLICATION_MODEL,
                    ),
                ),
                (
                    "projects",
                    models.ManyToManyField(
                        blank=True, related_name="%(class)ss", to="memories.project"
                    ),
                ),
                (
                    "principal",
                    models.ForeignKey(
                        editable=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="grants",
                        to="oauth.principal",
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
    ]
