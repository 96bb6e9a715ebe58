from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser
from tqdm import tqdm

from actors.declare import diagrams
from actors.declare.moves import Move, MovedOn
from actors.declare.registry import ActorType, hosted
from actors.errors import Failure
from actors.rollout import emptying
from actors.rollout.columns import Columns
from actors.rollout.objections import OutOfOrder
from actors.rollout.presence import written_models
from actors.rollout.progress import Rollout
from actors.rollout.stranded import Search, unhosted_types

_LARGEST_BATCH = 1000
#: How many of the rows that could not be moved are named.
_NAMED = 20
_YES_NO = {True: "yes", False: "no"}


class Command(BaseCommand):
    help = "Checks and draws state machines, and adds and removes their states in a live system."

    def add_arguments(self, parser: CommandParser) -> None:
        actions = parser.add_subparsers(dest="action", required=True)

        def action(name: str, help: str, *states: str) -> Any:
            sub = actions.add_parser(name, help=help, description=help)
            sub.add_argument("type", nargs=None if states else "?", help="an actor type, such as orders.Order")
            for state in states:
                sub.add_argument(state, help="a state")
            return sub

        action("check", "Exit 1 if the code and the database disagree, or the code cannot serve some stored work.")
        action("prune", "Drop the columns of removed fields, if no live process has them.")
        action("status", "Show each state's rows, whether it is allowed and enabled, and the next step.")
        action("enable", "Let rows enter a state, if every live process can read it.", "state")
        action("disable", "Stop rows from entering a state.", "state")
        diagram = action("diagram", "Draw a machine's moves.")
        diagram.add_argument("--format", choices=diagrams.FORMATS, default="mermaid")
        diagram.add_argument("--into", type=Path, metavar="PAGE", help="update the diagram in this Markdown page")
        diagram.add_argument("--check", action="store_true", help="with --into, only exit 1 if it is out of date")
        move = action("move", "Take the rows of one state to another. Run it again to resume.", "source", "target")
        move.add_argument("--reason", help="why, for each row's history")
        move.add_argument("--tenant", help="only this tenant, which is a shop's slug")
        move.add_argument("--batch", type=int, default=100, help="rows in one transaction (default: %(default)s)")
        move.add_argument("--dry-run", action="store_true", help="try every row, and roll back")

    def handle(self, *, action: str, type: str | None, **options: Any) -> None:
        any_type = action in ("check", "prune")
        known = {name: actor_type for name, actor_type in sorted(hosted.items()) if actor_type.machine or any_type}
        types = [actor_type for name, actor_type in known.items() if type is None or name.lower() == type.lower()]
        if type is not None and not types:
            wanted = "an actor type" if any_type else "an actor type with states"
            raise CommandError(f"{type} is not {wanted}. These are: {', '.join(known) or 'none'}.")
        getattr(self, f"run_{action}")(*types, every_type=type is None, **options)

    def run_check(self, *types: ActorType, every_type: bool, **options: Any) -> None:
        rollouts = [Rollout(actor_type) for actor_type in types if actor_type.machine]
        tables = _tables(types, every_type)
        faults = [f"{rollout.name}: {fault}" for rollout in rollouts for fault in rollout.disagreements()]
        missing = [f"{table.label}: {fault}" for table in tables for fault in table.disagreements()]
        if not missing:  # Stored work cannot be read before its tables are migrated.
            search, names = Search(), [actor_type.name for actor_type in types]
            for name in *names, *(unhosted_types() if every_type else ()):
                faults += map(str, [*search.queued(name), *search.events(name)])
                self.say(*map(str, search.dead(name)))
        if listed := "".join(f"\n  {fault}" for fault in [*missing, *faults]):
            raise CommandError(f"The code and the database disagree.{listed}")
        self.say(*(f"{actor_type.name}: the code and the database agree." for actor_type in types))
        self.say(*(line for rollout in rollouts for line in rollout.left_to_enable()))
        self.say(*(line for table in tables for line in table.left_to_prune()))

    def run_prune(self, *types: ActorType, every_type: bool, **options: Any) -> None:
        if not (tables := [table for table in _tables(types, every_type) if table.retired]):
            self.say("No column is left over.")
        for table in tables:
            for column in table.prune():
                self.say(f"Dropped the column {column} of {table.label}.")

    def run_status(self, *types: ActorType, **options: Any) -> None:
        for rollout in map(Rollout, types):
            width = max(map(len, ["State", *rollout.states]))
            rows = [("State", "Rows", "Allowed", "Enabled", "Next step")]
            for state in rollout.states:
                allowed, enabled = _YES_NO[state in rollout.allowed], _YES_NO[rollout.is_enabled(state)]
                rows.append((state, f"{rollout.rows.get(state, 0):,}", allowed, enabled, rollout.next_step(state)))
            lines = (f"  {a:<{width}}  {b:>11}  {c:<7}  {d:<7}  {e}".rstrip() for a, b, c, d, e in rows)
            self.say(rollout.name, *lines, *(f"  {fault}" for fault in rollout.disagreements()))
            self.say(f"  Other live processes: {len(rollout.processes)}", "")

    def run_enable(self, actor_type: ActorType, *, state: str, **options: Any) -> None:
        Rollout(actor_type).enable(state)
        self.say(f"{state} is enabled for {actor_type.name}.")

    def run_disable(self, actor_type: ActorType, *, state: str, **options: Any) -> None:
        Rollout(actor_type).disable(state)
        after = Rollout(actor_type)
        self.say(f"{state} is disabled for {after.name}. Rows in it: {after.rows.get(state, 0):,}.")
        self.say(f"Next, {after.next_step(state)}.")

    def run_diagram(self, *types: ActorType, format: str, into: Path | None, check: bool, **options: Any) -> None:
        if len(types) != 1 or not (machine := types[0].machine):
            raise CommandError(f"Name one of these types: {', '.join(actor_type.name for actor_type in types)}.")
        if into is None:
            if check:
                raise CommandError("--check needs a page to check. Name it with --into.")
            return self.say(*diagrams.FORMATS[format](machine))
        try:
            if (page := diagrams.embed(before := into.read_text("utf-8"), machine, format)) == before:
                return self.say(f"The diagram in {into} is up to date.")
            if check:
                raise CommandError(f"The diagram in {into} is out of date. Run this again without --check.")
            into.write_text(page, "utf-8")
        except (OSError, ValueError) as error:
            raise CommandError(f"Cannot draw into {into}. {error}") from error
        return self.say(f"Updated the diagram in {into}.")

    def run_move(
        self, actor_type: ActorType, *, source: str, target: str, batch: int, dry_run: bool, **options: Any
    ) -> None:
        rollout = Rollout(actor_type)
        rollout.require(source)
        rollout.require(target)
        if source == target:
            raise CommandError("Name two different states.")
        if not rollout.is_enabled(target):
            raise OutOfOrder(f"{target} is not enabled. First run `states enable {rollout.name} {target}`.")
        if not 1 <= batch <= _LARGEST_BATCH:
            raise CommandError(f"--batch must be from 1 to {_LARGEST_BATCH:,}.")
        rows = actor_type.model._default_manager.filter(status=source)
        if options["tenant"] is not None:
            rows = rows.filter(tenant=options["tenant"])
        message = Move(source, target, options["reason"] or f"Moved from {source} to {target}.")
        results, tally = emptying.move(rows, message, batch=batch, dry_run=dry_run), Counter[str]()
        try:
            for name, error in tqdm(results, total=rows.count(), unit=" rows", disable=not options["verbosity"]):
                tally["moved" if error is None else "gone" if isinstance(error, MovedOn) else "stuck"] += 1
                if error and not isinstance(error, MovedOn) and tally["stuck"] <= _NAMED:
                    tqdm.write(f"{name}: {Failure.of(error).message}", file=self.stderr, end="")
        except KeyboardInterrupt:
            self.say("Stopped. Run the same command to go on.")
            raise
        self.say(f"{'Would move' if dry_run else 'Moved'} {tally['moved']:,} from {source} to {target}.")
        if tally["gone"]:
            self.say(f"Another {tally['gone']:,} left {source} by themselves.")
        if rollout.is_enabled(source):
            self.say(f"{source} is still enabled, so more rows may enter it.")
        if tally["stuck"]:
            raise CommandError(f"{tally['stuck']:,} could not be moved. They stay in {source}.")

    def say(self, *lines: str) -> None:
        for line in lines:
            self.stdout.write(f"{line}\n")


def _tables(types: Sequence[ActorType], every_type: bool) -> list[Columns]:
    """Those of the types and their children. An `Appended` model belongs to no one type."""
    own = [model for one in types for model in (one.model, *(child.table.model for child in one.children.values()))]
    return list(map(Columns, written_models() if every_type else own))
