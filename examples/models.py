from examples.accounts import Account
from examples.auction import Auction
from examples.counter import Counter
from examples.enrolment import Enrolment, Feedback
from examples.meter import Meter
from examples.projections import Timetable
from examples.roster import Roster, Seat

__all__ = ["Account", "Auction", "Counter", "Enrolment", "Feedback", "Meter", "Roster", "Seat", "Timetable"]
