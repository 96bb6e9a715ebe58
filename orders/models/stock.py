"""Stock is an actor for each SKU. A SKU without one is untracked, and always available."""

from django.db import models

from actors import Effects, receives
from actors.models import Actor
from orders.jobs import AllocateStock
from orders.messages import AdjustStock, SetStock
from orders.models.spelling import start_tracking
from orders.refusals import StockReserved


class Stock(Actor[SetStock | AdjustStock]):
    on_hand = models.BigIntegerField(default=0)
    reserved = models.BigIntegerField(default=0)

    class Meta:
        verbose_name_plural = "stock"
        default_permissions = ("view",)
        constraints = [
            models.CheckConstraint(
                condition=models.Q(reserved__gte=0, reserved__lte=models.F("on_hand")), name="orders_never_oversold"
            )
        ]

    @property
    def available(self) -> int:
        return self.on_hand - self.reserved

    @receives
    def set_stock(self, msg: SetStock) -> Effects:
        return self._count(msg.on_hand)

    @receives
    def adjust_stock(self, msg: AdjustStock) -> Effects:
        return self._count(self.on_hand + msg.delta)

    def _count(self, on_hand: int) -> Effects:
        if on_hand < self.reserved:
            raise StockReserved(f"That would leave {on_hand} of {self.key}, and {self.reserved} are reserved.")
        added, self.on_hand = on_hand > self.on_hand, on_hand
        effects = [] if self.version else start_tracking(self.tenant, self.key)
        return [*effects, AllocateStock([self.key])] if added else effects
