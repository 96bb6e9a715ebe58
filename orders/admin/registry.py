"""Every model that the back office has pages for."""

from django.contrib import admin
from django.contrib.auth.models import User

from orders import models
from orders.admin.files.unmatched import UnmatchedPaymentAdmin
from orders.admin.routes import OrderAdmin
from orders.admin.settings import providers, shops, webhooks
from orders.admin.settings.staff import StaffAdmin
from orders.admin.stock import StockAdmin

admin.site.unregister(User)
admin.site.register(User, StaffAdmin)
admin.site.register(models.Order, OrderAdmin)
admin.site.register(models.Stock, StockAdmin)
admin.site.register(models.Shop, shops.ShopAdmin)
admin.site.register(models.PaymentMethod, shops.PaymentMethodAdmin)
admin.site.register(models.MailSetting, shops.MailSettingAdmin)
admin.site.register(models.ApiKey, shops.ApiKeyAdmin)
admin.site.register(models.UnmatchedPayment, UnmatchedPaymentAdmin)
admin.site.register(models.WebhookEndpoint, webhooks.WebhookEndpointAdmin)
admin.site.register(models.WebhookAttempt, webhooks.WebhookAttemptAdmin)
admin.site.register(models.ProviderAccount, providers.ProviderAccountAdmin)
admin.site.register(models.IncomingMessage, providers.IncomingMessageAdmin)
