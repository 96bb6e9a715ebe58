"""Why an order or a stock turns a command down. Each code is the class's name in capitals."""

from actors import IllegalTransition, Invalid, Refused
from orders.status import Status


def invalid(field: str, message: str) -> Invalid:
    return Invalid(f"{field}: {message}", errors={field: [message]})


def in_plain_words(error: Exception) -> str:
    """For staff. The engine's own message names the command and the state as the API does."""
    if not isinstance(error, IllegalTransition):
        return str(error)
    state = dict(Status.choices).get(error.details.get("state", ""))
    return f"Not possible while the order is {state.lower()}." if state else "Not possible for this order now."


class DuplicateReference(Refused):
    """The shop already has an order with this reference."""


class StoreOrder(Refused):
    """The order's store asks for its payment, and has the deadline."""


class PartialPayment(Refused):
    """The amount is less than what is due."""


class Overpayment(Refused):
    """The amount is more than what is due."""


class OnHold(Refused):
    """The order is on hold."""


class NotOnHold(Refused):
    """The order has no open hold."""


class OutOfStock(Refused):
    """There is not enough stock."""


class StockReserved(Refused):
    """That would leave fewer than no units on hand."""


class AlreadyShipped(Refused):
    """Part of the order has left. Cancel the remainder instead."""


class NothingShipped(Refused):
    """Nothing has left yet. Cancel the order instead."""


class NothingToShip(Refused):
    """No unit is left to send."""


class TooManyUnits(Refused):
    """The line does not have that many units left for this."""


class WithWarehouse(Refused):
    """A warehouse has the units. Recall them first."""


class NotWithWarehouse(Refused):
    """No warehouse has any of the order's units."""


class RecallPending(Refused):
    """A cancellation or an edit waits for the warehouse's answer."""


class NoRecall(Refused):
    """No recall waits for an answer."""


class NoOpenParcel(Refused):
    """No parcel is on its way."""


class NoOpenReturn(Refused):
    """No return is waiting for this."""


class NothingReceived(Refused):
    """Nothing has come back that is still to be refunded or replaced."""


class CashNotRecorded(Refused):
    """The courier may have collected the cash. Record that payment first, or write it off if it never came."""


class Disputed(Refused):
    """A payment is disputed. Its money cannot go to another order until that is decided."""


class RefundUnexplained(Refused):
    """A refund was made elsewhere, and may have been for these goods. Say first what it was for."""


class RefundTooLarge(Refused):
    """There is no money left to refund."""


class NoOpenRefund(Refused):
    """No refund is waiting for staff."""


class NeedsApproval(Refused):
    """Somebody else has to approve the refund."""


class NothingToExplain(Refused):
    """No refund that was made elsewhere is waiting to be explained."""


class CreditTooLarge(Refused):
    """Nothing is left of the price to lower."""


class NoPayment(Refused):
    """No payment is on the books."""


class AlreadyRefunded(Refused):
    """That has been refunded already."""


class PaymentConfirmed(Refused):
    """The provider took this money for this order. Refund it instead."""


class NothingDue(Refused):
    """The customer owes nothing."""


class ShortfallTooLarge(Refused):
    """The shortfall is more than the shop writes off."""


class NoEmail(Refused):
    """The order has no e-mail address."""


class NothingToMail(Refused):
    """The customer has no mail to get again."""


class Erased(Refused):
    """The customer's details have been erased."""


class PaymentTaken(Refused):
    """That payment is on the books of another order."""


class NoProvider(Refused):
    """The shop has no account with a payment provider."""


class AmountNotPayable(Refused):
    """The payment provider cannot charge the amount that is due."""


class PaymentDeclined(Refused):
    """The provider declined the charge."""
