"""Django's own lists show times as the other pages do, and name the zone, since a list can span shops."""

DATETIME_FORMAT = "j M Y, H:i T"
