import time
from collections.abc import Callable
from datetime import date, datetime, timedelta
from typing import Any, TypeVar

from django.core.management.base import CommandError, CommandParser

from orders.channels import desk, polling, stock
from orders.channels.base import Throttled
from orders.management.base import ShopCommand
from orders.models import Channel

T = TypeVar("T")


class Command(ShopCommand):
    help = "Read now whatever has changed in the stores, and send them the stock."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--shop", metavar="SLUG", help="only this shop")
        parser.add_argument("--channel", metavar="NAME", help="only this channel")
        parser.add_argument("--since", metavar="DAY", type=date.fromisoformat, help="also take orders from this day on")
        parser.add_argument("--dry-run", action="store_true", help="only count the orders that --since would take")

    def handle(self, **options: Any) -> None:
        channels = Channel.objects.filter(enabled=True).select_related("shop").order_by("shop", "name")
        if options["shop"]:
            channels = channels.filter(shop=self.shop(options))
        if options["channel"] and not (channels := channels.filter(name=options["channel"])):
            raise CommandError(f"There is no channel {options['channel']!r} that is turned on.")
        if options["since"] and not (options["shop"] and options["channel"]):
            raise CommandError("--since needs --shop and --channel.")
        if options["dry_run"] and not options["since"]:
            raise CommandError("--dry-run goes with --since.")
        failures = []
        for channel in channels:
            try:
                self.stdout.write(f"{channel.shop_id}/{channel}: {self._poll(channel, options)}")
            except polling.FORESEEN as error:
                failures.append(f"{channel.shop_id}/{channel}: {error}")
        if failures:
            raise CommandError("\n".join(failures))

    def _poll(self, channel: Channel, options: dict[str, Any]) -> str:
        if options["since"]:
            since = datetime.combine(options["since"], datetime.min.time(), channel.shop.zone)
            count = _patiently(lambda: desk.count_older(channel, since))
            if options["dry_run"]:
                return f"{count} older orders."
            desk.take_older(channel, since, count)
        _patiently(lambda: polling.poll(channel))
        polling.try_again(channel, after=timedelta())
        read = desk.backlog(channel)[0]
        _patiently(lambda: polling.read_now(channel))
        _patiently(lambda: polling.read_now(channel, older=True))
        if channel.sync_stock:
            _patiently(lambda: stock.send(channel))
        problems, conflicts = desk.problems(channel).count(), desk.conflicts(channel).count()
        return f"Read: {read}. Problems: {problems}. Conflicts: {conflicts}."


def _patiently(work: Callable[[], T]) -> T:
    while True:
        try:
            return work()
        except Throttled as pause:
            time.sleep(pause.delay.total_seconds())
