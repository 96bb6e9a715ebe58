"""What the customer should end up paying, written from docs/money.md. It shares no code with the product.

They pay the value of the units that they keep, plus the shipping unless that was refunded, less goodwill and
write-offs. Units are given as `{part: how many}`.
"""


class Model:
    def __init__(self, parts):
        self.parts = parts
        #: `elsewhere` has been refunded outside the shop, for goods that may yet be taken off the order.
        self.goodwill = self.elsewhere = self.written_off = 0
        #: The customer's money that the shop has, and how much of it a failed refund has left there.
        self.held = self.owed = 0

    goods = property(lambda self: sum(part.left for part in self.parts))
    worth = property(lambda self: max(self.goods - self.goodwill - self.elsewhere, 0))
    price = property(lambda self: self.worth - self.written_off)
    due = property(lambda self: max(self.price - self.held, 0))

    def cheaper(self, amount):
        """Goods cost that much less, which is what a refund made elsewhere may have been for."""
        self.elsewhere -= min(self.elsewhere, max(amount, 0))

    def take_off(self, units):
        self.cheaper(sum(part.take_off(count) for part, count in units.items()))

    def edit(self, part, *change):
        before = self.goods
        part.edit(*change)
        self.cheaper(before - self.goods)

    def come_back(self, units, refund):
        for part, count in units.items():
            part.out -= count
        if refund:
            self.take_off({part: min(count, part.back) for part, count in units.items()})

    def pay_out(self, amount):
        """Cash leaves on somebody's word. Gives how much of it was not owed."""
        repaid = min(self.owed, amount)
        self.held, self.owed = self.held - amount, self.owed - repaid
        return amount - repaid

    def bounce(self, amount):
        """Cash that had left is back. It waits for staff, unless it is due."""
        self.held, self.owed = self.held + amount, self.owed + max(amount - self.due, 0)

    def let_off(self, units):
        """Nobody is chased for these, and nothing is paid out for them."""
        for part, count in units.items():
            if (unpaid := self.worth - self.held + self.owed) <= 0:
                return
            room = unpaid + self.elsewhere
            if 0 < part.value(count) <= room:
                self.take_off({part: count})
            elif part.value(count):
                part.let_off += part.lower(room)
                self.elsewhere = 0

    def stop_asking(self, parts):
        """Their money may be on its way, and would then be kept. So for now it counts as one refunded elsewhere."""
        unpaid = max(self.worth - self.held + self.owed, 0)
        self.elsewhere += min(unpaid, max(sum(part.left for part in parts) - self.elsewhere, 0))

    def settle(self):
        """A surplus undoes write-offs, then counts what was refunded elsewhere, and only then goes back."""
        self.owed = min(self.owed, max(self.held - self.price, 0))
        rightly_held = self.held - self.owed
        self.written_off = min(self.written_off, max(self.worth - rightly_held, 0))
        self.elsewhere = min(self.elsewhere, max(self.goods - self.goodwill - rightly_held, 0))
        self.held = min(rightly_held, self.price) + self.owed
