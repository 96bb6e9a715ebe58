"""How the back office writes a count and a time."""

from datetime import datetime

from django.template.defaultfilters import pluralize
from django.utils import dateformat, timezone


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{pluralize(count)}"


def moment(time: datetime) -> str:
    return dateformat.format(timezone.localtime(time), "j M Y, H:i")
