"""The condition of the order's partial index. A query that wants the index must repeat it word for word."""

from django.db.models import F, Q
from django.db.models.functions import Sign
from django.db.models.lookups import Exact

from orders.status import AWAITING_PAYMENT, NEW, all_but

# PostgreSQL takes `sign(x) = 1` to be rare, whereas for `x > 0` it would expect a third of all rows, and scan.
_BALANCE = Sign(F("balance"))
_PAST_WAITING = Q(status__in=all_but(NEW, AWAITING_PAYMENT))
DUE, OWED = Q(Exact(_BALANCE, 1)) & _PAST_WAITING, Q(Exact(_BALANCE, -1)) & _PAST_WAITING
UNSETTLED = DUE | OWED
