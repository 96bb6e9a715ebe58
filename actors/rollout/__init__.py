"""Changing actors while they are in use: migrations, process reports, and the steps of `states`."""
