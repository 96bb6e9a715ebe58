from django.contrib.postgres.operations import AddIndexConcurrently, RemoveIndexConcurrently
from django.db import migrations, models


class Migration(migrations.Migration):
    atomic = False
    dependencies = [("actors", "0004_event_tokens")]

    operations = [
        AddIndexConcurrently(
            "outboxjob", models.Index(fields=["destination", "tenant", "run_at"], name="actors_job_lane")
        ),
        RemoveIndexConcurrently("outboxjob", "actors_job_due"),
    ]
