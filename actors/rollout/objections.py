"""A step that was taken out of order, and the safe order in words."""

from collections.abc import Iterable

from django.core.management import CommandError

from actors.storage.rollout_sql import Process


class OutOfOrder(CommandError):
    """Nothing was changed. A command prints it without a traceback."""


def named(processes: Iterable[Process]) -> str:
    return ", ".join(process.name for process in processes)


def _steps(*steps: str) -> str:
    return "".join(f"\n  {number}. {step}" for number, step in enumerate(steps, 1))


def _removal(label: str, state: str, target: str) -> list[str]:
    return [
        f"With code that still has {state}, run `states disable {label} {state}`.",
        f"Wait until its rows have left, or run `states move {label} {state} {target}`.",
        f"Take {state} out of the code, and run `makemigrations` and `migrate`.",
    ]


def cannot_drop(label: str, state: str, why: str) -> OutOfOrder:
    steps = _steps(*_removal(label, state, "ANOTHER_STATE"))
    return OutOfOrder(f"Cannot drop the state {state} of {label}: {why}. The safe steps are:{steps}")


def check_change(label: str, before: Iterable[str], after: list[str], initial: str) -> None:
    """Refuse what no order of steps would make safe in one migration."""
    before = list(before)
    added, dropped = [s for s in after if s not in before], [s for s in before if s not in after]
    if added and dropped:
        new, old = added[0], dropped[0]
        steps = _steps(
            f"Add {new} beside {old}, run `makemigrations` and `migrate`, and deploy.",
            f"Run `states enable {label} {new}`.",
            *_removal(label, old, new),
        )
        raise OutOfOrder(
            f"Cannot drop the state {old} of {label} and add {new} at once. That would rename it under the rows and "
            f"the processes that use it. To show another name, change only its label. The safe steps are:{steps}"
        )
    if initial in added:
        steps = _steps(
            f"Add {initial} as an ordinary state, run `makemigrations` and `migrate`, and deploy.",
            f"Run `states enable {label} {initial}`.",
            "Make it the initial state, run `makemigrations` and `migrate`, and deploy.",
        )
        raise OutOfOrder(
            f"Cannot make the new state {initial} the initial state of {label} at once. Nothing could be created "
            f"until it is enabled. The safe steps are:{steps}"
        )


def cannot_rename(label: str, old: str, new: str, column: str) -> OutOfOrder:
    return OutOfOrder(
        f"Cannot rename the column of {label}.{old}: running processes use its name. "
        f'Let `{new}` keep it, with db_column="{column}".'
    )


def cannot_replace(label: str, old: str, new: str, column: str) -> OutOfOrder:
    return OutOfOrder(
        f"Cannot remove the field {old} of {label} and add {new} at once. If that is a rename, it would lose every "
        f'value: give `{new}` db_column="{column}", and change nothing else about it in this migration. '
        f"If it is not, run `makemigrations` once with both fields, and again without {old}."
    )


def cannot_remove(label: str, field: str) -> OutOfOrder:
    steps = _steps(
        f"Give {field} a default or null=True, take away any unique=True, and run `makemigrations`.",
        f"Remove {field}, and run `makemigrations` again. The two can be deployed together.",
    )
    return OutOfOrder(
        f"Cannot remove the field {field} of {label} yet. Its column stays for the running processes, and new rows "
        f"would have no value for it. The safe steps are:{steps}"
    )


def still_retired(label: str, column: str) -> OutOfOrder:
    return OutOfOrder(
        f"{label} still has the column {column}, of a field that was removed. "
        "Drop it with `states prune` in a release without that field, or give the new field another `db_column`."
    )
