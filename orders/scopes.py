"""What an API key may do besides reading. `api/rights.py` holds a request to that."""

from django.db import models


class Scope(models.TextChoices):
    ORDERS = "orders", "Orders: place, edit, hold and cancel them"
    PAYMENTS = "payments", "Payments: record them, and charge saved cards"
    FULFILMENT = "fulfilment", "Fulfilment: ship, track and take back parcels"
    STOCK = "stock", "Stock: count and adjust it"
    REFUNDS = "refunds", "Refunds: pay money back, credit and write off"
    CUSTOMERS = "customers", "Customers: export and erase their data"
    ALL = "all", "Everything, also what later releases add"


#: What a warehouse's key gets. Within these, `api/warehouses.py` holds it to its own location.
OF_A_WAREHOUSE = Scope.FULFILMENT.value, Scope.STOCK.value
