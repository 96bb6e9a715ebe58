"""Command endpoints for Django REST framework, which the `drf` extra installs."""

from actors.api.sending import EXPECTED, Number, SendsCommands, versioned
from actors.api.viewsets import CommandsMixin

__all__ = ["EXPECTED", "CommandsMixin", "Number", "SendsCommands", "versioned"]
