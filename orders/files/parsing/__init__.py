"""Turns a CSV or XLSX file into rows of values, however it was saved."""
