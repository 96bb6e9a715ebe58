"""The HTTP API. It reads requests into messages, and leaves every decision to the write path."""
