"""Payment and tracking services. docs/providers.md shows how the parts fit, and how to add a service."""
