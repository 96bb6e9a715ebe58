"""Workflows: actors that run steps in order, and on failure undo the finished ones in reverse."""

from actors.workflows import stranded  # noqa: F401 (importing it registers its checks)
from actors.workflows.messages import Cancel, Retry, WorkflowDone, WorkflowFailed, WorkflowStuck, WorkflowUndone
from actors.workflows.model import Phase, Workflow
from actors.workflows.steps import Call, Run, Sleep, Wait, reacts_to, starts_on, step

__all__ = [
    "Call",
    "Cancel",
    "Phase",
    "Retry",
    "Run",
    "Sleep",
    "Wait",
    "Workflow",
    "WorkflowDone",
    "WorkflowFailed",
    "WorkflowStuck",
    "WorkflowUndone",
    "reacts_to",
    "starts_on",
    "step",
]
