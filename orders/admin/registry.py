"""Every model that the back office has pages for."""

from django.contrib import admin

from orders.admin.orders import OrderAdmin
from orders.models import Order

admin.site.register(Order, OrderAdmin)
