from django.core.management import BaseCommand

from config.models import remember_key


class Command(BaseCommand):
    help = "Lets Orderkeep start with its present secret key, when the former one is lost for good."

    def handle(self, *args: object, **options: object) -> None:
        remember_key()
        self.stdout.write("Enter each shop's provider and webhook secrets again. Mailed payment links no longer work.")
