"""Trials of the whole product from outside: real processes, real servers, faults, and a checker that trusts none."""
