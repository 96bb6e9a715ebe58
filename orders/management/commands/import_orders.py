from orders.files import KINDS, Verdict
from orders.management.importing import ImportCommand


class Command(ImportCommand):
    kind = KINDS["orders"]
    listed = (Verdict.REFUSED, Verdict.SKIPPED)
