from orders.files import KINDS
from orders.management.importing import ImportCommand


class Command(ImportCommand):
    kind = KINDS["payments"]
