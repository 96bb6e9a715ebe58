from orders.models.order import Order
from orders.models.parts import Customer, Hold, Line, Payment, Refund, Shipment
from orders.models.shop import ApiKey, MailSetting, PaymentMethod, SentMail, Shop
from orders.models.stock import Stock
from orders.models.webhooks import WebhookAttempt, WebhookEndpoint
from orders.status import Status

__all__ = [
    "ApiKey",
    "Customer",
    "Hold",
    "Line",
    "MailSetting",
    "Order",
    "Payment",
    "PaymentMethod",
    "Refund",
    "SentMail",
    "Shipment",
    "Shop",
    "Status",
    "Stock",
    "WebhookAttempt",
    "WebhookEndpoint",
]
