from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser
from tqdm import tqdm

from actors import projector
from actors.declare.projections import Projection
from actors.errors import Failure


class Command(BaseCommand):
    help = "Show how far each projection has followed the event feed, or rebuild read models from it."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("action", choices=["status", "rebuild"], help="status exits 1 if a projection is failing")
        parser.add_argument("names", nargs="*", help="the projections; status shows all by default")
        parser.add_argument("--tenant", help="only this tenant, which is a shop's slug")

    def handle(self, *, action: str, names: list[str], tenant: str | None, **options: Any) -> None:
        known = Projection.registry
        if not set(names) <= set(known) or (action == "rebuild" and not names):
            raise CommandError(f"Name projections from this list: {', '.join(sorted(known))}.")
        projections = [known[name] for name in names]
        if action == "status":
            self.show(projections, tenant)
        else:
            for projection in projections:
                self.rebuild(projection, tenant, quiet=not options["verbosity"])

    def show(self, projections: list[type[Projection]], tenant: str | None) -> None:
        cursors = [at for at in projector.progress(*projections) if tenant in (None, at.tenant)]
        for at in cursors:
            where = f"{at.projection} for {at.tenant}" if at.tenant else at.projection
            trouble = f", stopped at event {at.position + 1}: {at.error}" if at.error else ""
            self.stdout.write(f"{where}: at position {at.position:,} of {at.head:,}{trouble}")
        if not cursors:
            self.stdout.write("There are no events to follow.")
        if failing := sorted({at.projection for at in cursors if at.error}):
            raise CommandError(f"Failing: {', '.join(failing)}.")

    def rebuild(self, projection: type[Projection], tenant: str | None, quiet: bool) -> None:
        name = projection.stored_name
        with tqdm(desc=name, unit=" events", disable=quiet, leave=False) as bar:

            def report(done: int, total: int) -> None:
                bar.total = total
                bar.update(done - bar.n)

            try:
                total = projector.rebuild(projection, tenant=tenant, report=report)
            except Exception as error:
                raise CommandError(f"Could not rebuild {name}. {Failure.of(error)}") from error
        if tenant is not None and not total:
            raise CommandError(f"The tenant {tenant!r} has no events.")
        self.stdout.write(f"Rebuilt {name} from {total:,} events.")
