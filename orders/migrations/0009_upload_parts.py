import django.db.models.deletion
from django.db import migrations, models

_CUT = """insert into orders_uploadpart (upload_id, content)
          select id, substring(content from start for 1048576)
          from orders_upload, generate_series(1, length(content), 1048576) start order by id, start"""
_JOIN = """update orders_upload upload set content = (
             select string_agg(content, '' order by id) from orders_uploadpart where upload_id = upload.id)"""
# A table cannot be altered while checks of its foreign keys are pending.
_CHECK_NOW = "set constraints all immediate"


class Migration(migrations.Migration):
    dependencies = [("orders", "0008_caught_up")]

    operations = [
        migrations.CreateModel(
            name="UploadPart",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("content", models.BinaryField()),
                (
                    "upload",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="parts", to="orders.upload"
                    ),
                ),
            ],
            options={"default_permissions": ()},
        ),
        migrations.RunSQL([_CHECK_NOW, _CUT], [_CHECK_NOW, _JOIN]),
        migrations.RemoveField(model_name="upload", name="content"),
    ]
