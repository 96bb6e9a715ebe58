"""The `orderkeep` command, which is also `manage.py`."""

import gc
import os
import sys

from django.core.management import execute_from_command_line


def main() -> None:
    gc.set_threshold(20_000)  # At the default, much of the start goes into collections that find nothing.
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "config.settings")
    try:
        execute_from_command_line()
    except KeyboardInterrupt:
        sys.exit(130)  # What a shell reports for Ctrl-C, without the traceback.


if __name__ == "__main__":
    main()
