"""The id of the request that caused the work in hand. It is stored with messages, events and jobs, and logged."""

from contextvars import ContextVar

request_id: ContextVar[str | None] = ContextVar("request_id", default=None)
