"""Changing a state machine while it is in use: migrations, process reports, and the steps of `states`."""
