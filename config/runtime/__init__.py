"""What every process stands on: its settings, files and logs, and how `up` starts and stops it."""
