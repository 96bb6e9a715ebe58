"""The `orderkeep` command, which is also `manage.py`."""

import os
import sys

from django.core.management import execute_from_command_line


def main() -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "config.settings")
    try:
        execute_from_command_line()
    except KeyboardInterrupt:
        sys.exit(130)  # What a shell reports for Ctrl-C, without the traceback.


if __name__ == "__main__":
    main()
