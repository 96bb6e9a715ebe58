"""What can be sent to an order or a stock.

Each command's endpoint, schema, form and permission come from its class here. The first line of its
docstring is what staff and API clients read.
"""

from orders.details import Address as Address
from orders.messages.base import *
from orders.messages.edits import *
from orders.messages.intake import *
from orders.messages.money import *
from orders.messages.parcels import *
from orders.messages.returns import *
from orders.messages.stock import *
from orders.messages.warehouses import *
