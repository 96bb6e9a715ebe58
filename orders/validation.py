"""The engine's reader of messages, which every entrance uses."""

from actors.validation import Fields, Reader, fields_of, reader, refusal, unwrap, validated

__all__ = ["Fields", "Reader", "fields_of", "reader", "refusal", "unwrap", "validated"]
