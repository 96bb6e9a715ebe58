from django.db import migrations

import actors.rollout.operations


class Migration(migrations.Migration):
    atomic = False

    dependencies = [
        ("actors", "0007_origins_and_child_numbers"),
        ("orders", "0028_mirroring"),
    ]

    operations = [
        actors.rollout.operations.AlterMachine(
            model_name="order",
            states=["NEW", "AWAITING_PAYMENT", "ACCEPTED", "PAID", "SHIPPED", "DELIVERED", "CANCELLED", "RETURNED"],
            initial="NEW",
            moves=[
                ("ACCEPTED", "CANCELLED"),
                ("ACCEPTED", "PAID"),
                ("ACCEPTED", "SHIPPED"),
                ("AWAITING_PAYMENT", "ACCEPTED"),
                ("AWAITING_PAYMENT", "CANCELLED"),
                ("AWAITING_PAYMENT", "PAID"),
                ("DELIVERED", "RETURNED"),
                ("NEW", "ACCEPTED"),
                ("NEW", "AWAITING_PAYMENT"),
                ("NEW", "CANCELLED"),
                ("NEW", "PAID"),
                ("PAID", "CANCELLED"),
                ("PAID", "SHIPPED"),
                ("SHIPPED", "DELIVERED"),
                ("SHIPPED", "RETURNED"),
            ],
        ),
    ]
