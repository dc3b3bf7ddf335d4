from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("oauth", "0004_joining"),
    ]

    operations = [
        migrations.AddField(
            model_name="person",
            name="shares_summaries",
            field=models.BooleanField(
                default=True,
                help_text="The project reads the automatic summaries of their sessions.",
            ),
        ),
    ]
