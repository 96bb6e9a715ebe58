"""Prints a run's figures and findings."""

from trials.evidence import Evidence


def say(name: str, value: object) -> None:
    print(f"  {name:<36}{value:,}" if isinstance(value, int) else f"  {name:<36}{value}", flush=True)


def figures(seen: Evidence) -> None:
    notes, mails = seen.notes, len(set(seen.mails))
    hooks = len({delivery.key for delivery in seen.deliveries})
    commands = [version.command for versions in seen.history.values() for version in versions]
    say("acknowledged commands", len(notes.done))
    say("refused commands", len(notes.refused))
    say("orders", len(seen.orders))
    say("requests sent again", f"{len(notes.retried):,} ({notes.reasons_for_retries()})")
    say("lost answers recovered by key", len(notes.recovered))
    say("repeats compared byte for byte", len(notes.repeats))
    say("events read", sum(map(len, notes.feeds.values())))
    say("webhooks", f"{hooks:,}, and {len(seen.deliveries) - hooks:,} repeats")
    say("mails", f"{mails:,}, and {len(seen.mails) - mails:,} repeats")
    say("short deadlines", sum("deadline_at" in done.fields for done in notes.done))
    say("deadlines fired", commands.count("payment_timeout"))
    if in_time := seen.staged.paid_in_time.values():
        say("card deadlines in outages", f"{len(in_time):,}, of which {sum(in_time):,} were paid in time")
    if seen.staged.lost:
        say("orders lost in restores", f"{len(seen.staged.lost):,}, with {len(seen.staged.orphans):,} payments")


def verdict(findings: dict[str, list[str]]) -> None:
    for check, found in findings.items():
        say(f"check {check}", f"FAILED, with {len(found):,} findings")
        for finding in found[:3]:
            say("", finding)
    if not findings:
        say("checks", "all passed")
