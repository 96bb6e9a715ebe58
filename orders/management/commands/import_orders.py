from orders.files import KINDS, Fate
from orders.management.importing import ImportCommand


class Command(ImportCommand):
    kind = KINDS["orders"]
    listed = (Fate.REFUSED, Fate.DIFFERS, Fate.SKIPPED)
