"""What the customer should end up paying, written from docs/money.md. It shares no code with the product.

They pay the value of the units that they keep, plus the shipping unless that was refunded, less goodwill and
write-offs. Units are given as `{part: how many}`.
"""


class Claim:
    """The units of one part in a return."""

    def __init__(self, part, awaited):
        self.part, self.awaited, self.received, self.settled = part, awaited, 0, 0

    #: Units that the customer has had nothing for: those that have come, and all.
    unpaid = property(lambda self: max(self.received - self.settled, 0))
    open = property(lambda self: max(self.received + self.awaited - self.settled, 0))

    def arrive(self, count):
        self.awaited, self.received = self.awaited - count, self.received + count


class Model:
    def __init__(self, parts):
        self.parts = parts
        #: `elsewhere` has been refunded outside the shop, for goods that may yet be taken off the order.
        self.goodwill = self.elsewhere = self.written_off = 0
        #: The customer's money that the shop has, and how much of it a failed refund has left there.
        self.held = self.owed = 0
        #: The claims of each open return, by its place in the order.
        self.returns = {}
        self.replaced = False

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

    def claims(self, part=None):
        return [claim for claims in self.returns.values() for claim in claims if part in (claim.part, None)]

    def replaceable(self, part):
        return part.billed - part.waiting - sum(claim.open for claim in self.claims(part)) if part.ships else 0

    def returnable(self, part):
        return min(self.replaceable(part), part.out - sum(claim.awaited for claim in self.claims(part)))

    def come_back(self, units, refund, lost=False):
        """They count for the open returns first. Others are refunded if the customer pays for more than they have."""
        for part, count in units.items():
            part.out, own = part.out - count, 0
            for claim in [] if lost else self.claims(part):
                claim.arrive(arrived := min(count, claim.awaited))
                settled = min(arrived, claim.unpaid) * refund
                claim.settled, own, count = claim.settled + settled, own + settled, count - arrived
            others = min(count, max(part.back - own - sum(claim.unpaid for claim in self.claims(part)), 0))
            if refund:
                self.cheaper(part.take_off(own + others, sent=True))

    def count_for_returns(self, units):
        """Before these are taken off by their lines."""
        for part, count in units.items():
            count -= part.unsent(count)
            for which in "unpaid", "open":
                for claim in self.claims(part):
                    settled = min(count, getattr(claim, which))
                    claim.settled, count = claim.settled + settled, count - settled

    def end_returns(self):
        """Whether any had nothing left to come or to settle."""
        out = {part: part.out for part in self.parts}
        for claim in self.claims():
            claim.awaited = min(claim.awaited, out[claim.part])
            out[claim.part] -= claim.awaited
        before = len(self.returns)
        self.returns = {at: each for at, each in self.returns.items() if any(one.awaited or one.unpaid for one in each)}
        return len(self.returns) < before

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
