"""The conditions of the order's partial indexes. A query that wants one must repeat its condition word for word."""

from django.db.models import F, Q

from orders.status import AWAITING_PAYMENT, NEW, OPEN, all_but

#: Past waiting for its payment, and yet money is due or owed.
UNSETTLED = Q(status__in=all_but(NEW, AWAITING_PAYMENT)) & ~Q(paid=F("total") - F("credited") + F("refunded"))
#: Nearly every stored order, and hardly any that a command is about to change.
CLOSED = Q(status__in=all_but(*OPEN))
