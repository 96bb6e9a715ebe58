"""The shops' day: orders that are paid, shipped, refunded, cancelled or left to lapse, by clients that get in each
other's way. Each client's choices follow from the seed; how they interleave is left to the machine."""

import heapq
import itertools
import threading
import time
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from datetime import UTC, datetime, timedelta
from typing import Any

from trials.client import Client, Done, Notes, Request
from trials.rig.processes import TrialError
from trials.rig.shops import SHOPS
from trials.rig.stack import Stack

Fields = dict[str, Any]
#: An order's id, or 0 for a new one, with a command and its fields.
Item = tuple[int, str, Fields]

TOTAL = 3000
#: Units at the start. The last SKU is always running out, and any other is untracked.
STOCK = {"MUG": 10**6, "PEN": 10**6, "CAP": 10**6, "RARE": 5}
#: How many clients send single commands. Two more send batches.
SINGLES = 4

_LIVES = [
    ["pay", "add_note", "ship", "add_note", "deliver"],
    ["wait", "add_note", "pay", "ship", "refund", "deliver"],
    ["accept", "ship", "record_payment", "add_note", "record_payment", "record_payment", "deliver"],
    ["pay", "add_note", "refund", "cancel", "add_note"],
    ["wait", "add_note", "cancel", "record_payment", "ship"],
    ["wait", "add_note", "add_note"],
    ["add_note", "wait_briefly", "add_note"],
]


def basket(book: str, lamp: str) -> Fields:
    """Three each of two SKUs, with two tax rates and two discounts, that come to TOTAL."""
    lines = [
        {"sku": book, "quantity": 3, "unit_price": 500, "discount": 100, "tax": 98, "tax_rate": "7"},
        {"sku": lamp, "quantity": 3, "unit_price": 450, "discount": 88, "tax": 240, "tax_rate": "19"},
    ]
    return {"currency": "EUR", "lines": lines, "total": TOTAL}


class Load:
    def __init__(self, stack: Stack, seed: int, rate: float) -> None:
        """`rate` is about the most commands a second that the batches bring."""
        self.stack, self.seed, self.rate, self.notes = stack, seed, rate, Notes()
        #: How many orders each client moves at a time.
        self.sizes = [*[1] * SINGLES, 30, int(rate / 4)]
        self.stopping = threading.Event()
        self._ahead = stack.postgres.clock_ahead()
        self.numbers = itertools.count(1)
        #: Orders that were paid a moment ago, at which every client has a go.
        self.contested = {shop: deque[int](maxlen=3) for shop in SHOPS}
        self._tasks: list[Future[None]] = []
        #: Each client holds its own while it serves a round of customers.
        self._turns = [threading.Lock() for _ in self.sizes]
        self._open = threading.Event()
        self._open.set()

    @contextmanager
    def running(self) -> Iterator[None]:
        with closing(Shopkeeper(self, "stock", 1)) as keeper:
            for shop, (sku, units) in itertools.product(SHOPS, STOCK.items()):
                keeper.adjust(shop, sku, units)
        with ThreadPoolExecutor(len(self.sizes) + 1) as pool:
            self._tasks = [pool.submit(self._keep_shop, n, size) for n, size in enumerate(self.sizes)]
            self._tasks.append(pool.submit(self._follow_feeds))
            try:
                yield
            finally:
                self.stopping.set()
        self._raise_failures()

    @contextmanager
    def paused(self) -> Iterator[None]:
        """The clients finish what they have begun, and then write nothing. The feeds' reader goes on."""
        self._open.clear()
        try:
            with ExitStack() as waiting:
                for turn in self._turns:
                    waiting.enter_context(turn)
                yield
        finally:
            self._open.set()

    def now(self) -> datetime:
        """The database's time, by which deadlines go."""
        return datetime.now(UTC) + self._ahead

    def reach(self, commands: int, deadline: float) -> None:
        """Returns once so many commands have been acknowledged."""
        while len(self.notes.done) < commands:
            self._raise_failures()
            if time.monotonic() > deadline:
                raise TrialError(f"Only {len(self.notes.done):,} commands were acknowledged in the time allowed.")
            time.sleep(0.05)

    def _raise_failures(self) -> None:
        for task in self._tasks:
            if task.done():
                task.result()

    def read_feeds(self, client: Client) -> int:
        """One page of each shop's feed, after the last position seen. Returns how many events were new."""
        new = 0
        for shop in SHOPS:
            seen = self.notes.feeds.setdefault(shop, [])
            page = client.read(shop, f"events/?after={seen[-1]['position'] if seen else 0}&limit=1000")["results"]
            seen += page
            new += len(page)
        return new

    def _follow_feeds(self) -> None:
        with closing(Client(self.stack, self.notes, "feed")) as client:
            while not self.stopping.wait(0.1):
                self.read_feeds(client)

    def _keep_shop(self, number: int, size: int) -> None:
        with closing(Shopkeeper(self, str(number), size)) as keeper:
            while self._open.wait() and not self.stopping.is_set():
                with self._turns[number]:
                    keeper.serve_customers()
            keeper.repeat_kept()


class Shopkeeper(Client):
    def __init__(self, load: Load, name: str, size: int) -> None:
        super().__init__(load.stack, load.notes, f"{load.seed} {name}")
        self.load, self.size = load, size
        self._pause = 0.03 if size == 1 else sum(load.sizes) / load.rate
        #: When to pay for an order, which is close to its deadline on either side.
        self._last_moments: list[tuple[float, str, int]] = []

    def serve_customers(self) -> None:
        shop = "boutique" if self.random.random() < min(0.5, 2 / self.size) else "wholesale"
        created = self.send(shop, [(0, "create", self._new_order(shop)) for _ in range(self.size)])
        lives = {done.order: self.random.choice(_LIVES) for done in created}
        for step in range(max(map(len, lives.values()), default=0)):
            items = [(order, *self._command(life[step])) for order, life in lives.items() if step < len(life)]
            for done in self.send(shop, items):
                if done.command == "pay":
                    self.load.contested[shop].append(done.order)
                elif done.fields.get("deadline_at") and self.random.random() < 0.6:
                    when = datetime.fromisoformat(done.fields["deadline_at"]).timestamp()
                    heapq.heappush(self._last_moments, (when + self.random.uniform(-0.6, 0.1), shop, done.order))
            self._meddle(shop)

    def send(self, shop: str, items: list[Item]) -> list[Done]:
        started = time.monotonic()
        if len(items) == 1:
            order, command, fields = items[0]
            path = f"orders/{order}/{command}/" if order else "orders/"
            status, body, _ = self.write(Request(shop, "POST", path, fields))
            results = [{**body, "status": status}]
        else:
            commands = [{"command": name, **fields, **({"order": id} if id else {})} for id, name, fields in items]
            status, body, _ = self.write(Request(shop, "POST", "orders/batch/", {"commands": commands}))
            results = body["results"] if status == 200 else [{**body, "status": status}] * len(items)
        done = [
            Done(shop, order or result["id"], result["version"], command, fields)
            for (order, command, fields), result in zip(items, results, strict=True)
            if self._acknowledged(command, result)
        ]
        self.notes.done += done
        self.load.stopping.wait(started + self._pause * len(items) / self.size - time.monotonic())
        return done

    def adjust(self, shop: str, sku: str, delta: int) -> None:
        status, body, version = self.write(Request(shop, "PATCH", f"stock/{sku}/", {"delta": delta}))
        if self._acknowledged("adjust_stock", {**body, "status": status}):
            self.notes.done.append(Done(shop, 0, version, "adjust_stock", {"sku": sku, "delta": delta}))

    def _acknowledged(self, command: str, result: Fields) -> bool:
        if result["status"] < 300:
            return True
        # A short deadline can pass while its request is being retried.
        if result["status"] == 409 or "deadline_at" in result.get("errors", ()):
            self.notes.refused.append(result["code"])
        else:
            self.notes.wrong_answers.append(f"{command} answered {result['status']} {result.get('code')}")
        return False

    def _meddle(self, shop: str) -> None:
        while self._last_moments and self._last_moments[0][0] < self.load.now().timestamp():
            _, its_shop, order = heapq.heappop(self._last_moments)
            self.send(its_shop, [(order, *self._command("pay"))])
        if (luck := self.random.random()) < 0.1:
            self.adjust(shop, self.random.choice(list(STOCK)), self.random.choice([-1, 2, 5]))
        elif luck < 0.5 and (orders := list(self.load.contested[shop])):
            names = self.random.choices(["add_note", "refund"], [3, 1], k=self.size // 4 or 1)
            self.send(shop, [(self.random.choice(orders), *self._command(name)) for name in names])

    def _new_order(self, shop: str) -> Fields:
        skus = self.random.sample([*STOCK, "CARD"], 2, counts=[6, 6, 6, 1, 6])
        mailed = self.random.random() < (0.5 if shop == "boutique" else 0.02)
        order = {"reference": self._token(), "payment_method": "transfer", **basket(*skus)}
        return order | ({"email": "ada@example.com"} if mailed else {})

    def _command(self, step: str) -> tuple[str, Fields]:
        if step == "wait":
            return "request_payment", {}
        if step == "wait_briefly":
            deadline = self.load.now() + timedelta(seconds=self.random.uniform(1, 4))
            return "request_payment", {"deadline_at": deadline.isoformat()}
        token = self._token()
        fields: dict[str, Fields] = {
            "pay": {"amount": TOTAL},
            "record_payment": {"amount": TOTAL // 3, "method": "transfer", "reference": token},
            "refund": {"amount": self.random.choice([100, 700, 1600]), "reason": token},
            "cancel": {"reason": token},
            "add_note": {"text": token},
        }
        return step, fields.get(step, {})

    def _token(self) -> str:
        return f"T{next(self.load.numbers)}"
