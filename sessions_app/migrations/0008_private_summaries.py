from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("sessions_app", "0007_sharing"),
    ]

    operations = [
        migrations.AlterField(
            model_name="checkpoint",
            name="trigger",
            field=models.CharField(
                choices=[
                    ("manual", "Manual"),
                    ("compaction", "Compaction"),
                    ("summary", "Summary"),
                    ("private_summary", "Private Summary"),
                ],
                default="manual",
                max_length=16,
            ),
        ),
    ]
