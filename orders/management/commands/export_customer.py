from typing import Any

from orders.api import customer_data
from orders.management.customers import CustomerCommand


class Command(CustomerCommand):
    help = "Write all that is stored about a customer to standard output, as JSON that can be handed to them."

    def handle(self, **options: Any) -> None:
        for piece in customer_data.document(self.findings(options)):
            self.stdout.write(piece.decode(), ending="")
