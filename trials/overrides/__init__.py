"""A Django app that the fault trial adds through ORDERKEEP_EXTRA_APPS. The product has no such switches."""

from datetime import timedelta

#: Shorter than the product's, so that a run sees many leases run out.
LEASE = timedelta(seconds=4)
RETRY_PAUSE = timedelta(seconds=0.5)
#: The variable that lists the defences to break.
BREAK = "TRIAL_BREAK"
