from typing import Any

from orders.api import customer_data
from orders.management.customers import CustomerCommand
from orders.management.exporting import ExportCommand


class Command(CustomerCommand, ExportCommand):
    help = "Write all that is stored about a customer to standard output, as JSON that can be handed to them."

    def handle(self, **options: Any) -> None:
        self.write(map(bytes.decode, customer_data.document(self.findings(options))), options)
