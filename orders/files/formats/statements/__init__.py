"""The formats of payment files. Each ends up as a table with the fields of `layouts.py`."""
