import sys
from typing import Any

from django.core.management.base import CommandError, CommandParser

from orders.management.customers import CustomerCommand
from orders.services import erasure
from orders.services.erasure.traces import Findings


class Command(CustomerCommand):
    help = "Remove a customer's personal details for good. Their orders keep their states and money."

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("--dry-run", action="store_true", help="only list what would be touched")
        parser.add_argument("--confirm", metavar="CODE", help="erase only if the list is still that of this dry run")
        parser.add_argument("--no-input", action="store_true", help="do not ask, even at a terminal")

    def handle(self, dry_run: bool, confirm: str | None, no_input: bool, **options: Any) -> None:
        findings = self.findings(options)
        warned = any(trace.warnings for trace in findings.chosen())
        if dry_run:
            self.stdout.write(f"{_listed(findings)}To erase just this, add --confirm {findings.confirmation}")
            return
        self.stderr.write(_listed(findings), style_func=str, ending="")
        if warned and not (confirm or no_input) and sys.stdin.isatty():
            if input("Erase all the same? Type yes: ").strip().lower() != "yes":
                raise CommandError("Nothing has been erased.")
            confirm, findings = findings.confirmation, self.findings(options)
        try:
            erased = erasure.erase(findings, confirmation=confirm, by="erase_customer")
        except erasure.FindingsChanged as error:
            raise CommandError(str(error)) from None
        self.stdout.write(f"Erased the customer of {erased:,} {'order' if erased == 1 else 'orders'}.")


def _listed(findings: Findings) -> str:
    lines = []
    for trace in findings.traces:
        doubt = "" if trace.likely else "Left, unless ticked in the back office: "
        lines.append(f"{doubt}{trace.kind} {trace.label}. {trace.reason}".rstrip())
        lines += [f"  Warning: {warning}" for warning in trace.warnings if trace.likely]
    return "".join(f"{line}\n" for line in lines)
