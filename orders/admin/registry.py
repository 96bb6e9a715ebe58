"""Every model that the back office has pages for, and its work for the workers."""

from django.contrib import admin
from django.contrib.auth.models import User

from actors.upkeep import pruners
from actors.workers import add_duty
from orders import erasure, models
from orders.admin import loading, providers, runs, shops, webhooks
from orders.admin.orders import OrderAdmin
from orders.admin.staff import StaffAdmin
from orders.admin.stock import StockAdmin
from orders.admin.unmatched import UnmatchedPaymentAdmin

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

add_duty("orders.bulk_runs", runs.work, lambda: runs.waiting_chunks().exists())
add_duty("orders.uploads", loading.work, lambda: loading.waiting_uploads().exists(), most_turns=2)
pruners.extend([runs.prune, loading.prune])
erasure.erasing.connect(loading.forget)
