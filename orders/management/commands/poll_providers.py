from typing import Any

from orders.management.rounds import RoundCommand
from orders.providers import upkeep
from orders.providers.watching import Round


class Command(RoundCommand):
    help = "Ask the providers now about every open checkout and every parcel on its way."

    def run(self, round: Round, options: dict[str, Any]) -> None:
        upkeep.poll(round)
