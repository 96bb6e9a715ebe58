from django.core.management import BaseCommand

from config.models import remember_key


class Command(BaseCommand):
    help = "Lets Orderkeep start with its present secret key, when the former one is lost for good."

    def handle(self, *args: object, **options: object) -> None:
        remember_key()
        self.stdout.write(
            "Enter the secrets of each shop's providers, channels and webhooks again. Staff with two-factor sign-in "
            "need a recovery code. The links that customers were mailed no longer work."
        )
