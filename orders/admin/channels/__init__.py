"""The pages of a shop's channels: their settings, their state, and the store orders that need a person."""
