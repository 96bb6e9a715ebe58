from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [
        ("orders", "0008_bulk_runs_uploads_and_figures"),
    ]

    operations = [
        migrations.RemoveField(
            model_name="provideraccount",
            name="feed_position",
        ),
    ]
