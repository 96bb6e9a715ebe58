"""The reasoning behind `inventory.py`: where units are taken from, and whose turn it is."""
