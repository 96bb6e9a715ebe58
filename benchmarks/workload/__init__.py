"""The app that the actor benchmarks work on."""
