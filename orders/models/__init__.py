from orders.models.authenticator import Authenticator
from orders.models.bulk import BulkChunk, BulkResult, BulkRun
from orders.models.changes import SettingChange
from orders.models.channels import Channel, ChannelOrder, ChannelStock
from orders.models.claim import PaymentClaim
from orders.models.entry import Entry
from orders.models.figures import OrdersPlaced, TimeInState
from orders.models.files import LoadedRow
from orders.models.handover import Handover
from orders.models.hold_rules import HoldRule
from orders.models.location import Location
from orders.models.order import Order
from orders.models.parts import Customer, Hold, Line, Payment, Refund, Shipment
from orders.models.providers import IncomingMessage, PaymentAttempt, ProviderAccount, Tracker
from orders.models.reordering import Reordering
from orders.models.returns import Return
from orders.models.shop import ApiKey, MailSetting, PaymentMethod, SentMail, Shop
from orders.models.spelling import Spelling
from orders.models.statements import LoadedStatement, Share, StatementCredit, UnmatchedPayment
from orders.models.stock import Stock
from orders.models.store_calls import StoreCall
from orders.models.uploads import SavedMapping, Upload, UploadResult
from orders.models.webhooks import WebhookAttempt, WebhookEndpoint
from orders.status import Status

__all__ = [
    "ApiKey",
    "Authenticator",
    "BulkChunk",
    "BulkResult",
    "BulkRun",
    "Channel",
    "ChannelOrder",
    "ChannelStock",
    "Customer",
    "Entry",
    "Handover",
    "Hold",
    "HoldRule",
    "IncomingMessage",
    "Line",
    "LoadedRow",
    "LoadedStatement",
    "Location",
    "MailSetting",
    "Order",
    "OrdersPlaced",
    "Payment",
    "PaymentAttempt",
    "PaymentClaim",
    "PaymentMethod",
    "ProviderAccount",
    "Refund",
    "Reordering",
    "Return",
    "SavedMapping",
    "SentMail",
    "SettingChange",
    "Share",
    "Shipment",
    "Shop",
    "Spelling",
    "StatementCredit",
    "Status",
    "Stock",
    "StoreCall",
    "TimeInState",
    "Tracker",
    "UnmatchedPayment",
    "Upload",
    "UploadResult",
    "WebhookAttempt",
    "WebhookEndpoint",
]
