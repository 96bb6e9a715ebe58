"""Whole days in a shop's own time zone."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta

from django.utils import timezone

from orders.models import Shop
from orders.values import YEARS


@dataclass(frozen=True)
class Period:
    """Both days are included. Without one of them, it reaches to that end of the journal."""

    shop: Shop
    first: date | None = None
    last: date | None = None

    def __post_init__(self) -> None:
        for day in self.first, self.last:
            if day and day.year not in YEARS:
                raise ValueError(f"{day} is not in the years {YEARS[0]} to {YEARS[-1]}.")
        if self.first and self.last and self.first > self.last:
            raise ValueError(f"The first day, {self.first}, is after the last, {self.last}.")

    @property
    def start(self) -> datetime:
        return self.midnight(self.first) if self.first else datetime.min.replace(tzinfo=UTC)

    @property
    def end(self) -> datetime:
        """The first moment that is no longer in it."""
        return self.midnight(self.last + timedelta(days=1)) if self.last else datetime.max.replace(tzinfo=UTC)

    @property
    def closing_day(self) -> date:
        """The day up to which the age of a balance is counted."""
        return self.last or timezone.localdate(timezone=self.shop.zone)

    def midnight(self, day: date) -> datetime:
        """When the day begins, also where the clocks skip midnight or pass it twice."""
        return datetime.combine(day, time(), self.shop.zone).astimezone(UTC)
