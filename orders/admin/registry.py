"""Every model that the back office has pages for."""

from django.contrib import admin
from django.contrib.auth.models import Group, User

from actors.models import DeadLetter, OutboxJob
from orders import models
from orders.admin import failures
from orders.admin.channels.settings import ChannelAdmin
from orders.admin.files.unmatched import UnmatchedPaymentAdmin
from orders.admin.routes import OrderAdmin
from orders.admin.settings import hold_rules, locations, mails, providers, record, shops, webhooks
from orders.admin.settings.staff import RoleAdmin, StaffAdmin
from orders.admin.stock.pages import StockAdmin

admin.site.unregister([User, Group, DeadLetter, OutboxJob])
admin.site.register(DeadLetter, failures.DeadLetterAdmin)
admin.site.register(OutboxJob, failures.RetryAdmin)
admin.site.register(Group, RoleAdmin)
admin.site.register(User, StaffAdmin)
admin.site.register(models.Order, OrderAdmin)
admin.site.register(models.Stock, StockAdmin)
admin.site.register(models.Shop, shops.ShopAdmin)
admin.site.register(models.PaymentMethod, shops.PaymentMethodAdmin)
admin.site.register(models.HoldRule, hold_rules.HoldRuleAdmin)
admin.site.register(models.Location, locations.LocationAdmin)
admin.site.register(models.MailSetting, mails.MailSettingAdmin)
admin.site.register(models.ApiKey, shops.ApiKeyAdmin)
admin.site.register(models.SettingChange, record.SettingChangeAdmin)
admin.site.register(models.UnmatchedPayment, UnmatchedPaymentAdmin)
admin.site.register(models.WebhookEndpoint, webhooks.WebhookEndpointAdmin)
admin.site.register(models.WebhookAttempt, webhooks.WebhookAttemptAdmin)
admin.site.register(models.ProviderAccount, providers.ProviderAccountAdmin)
admin.site.register(models.Channel, ChannelAdmin)
admin.site.register(models.IncomingMessage, providers.IncomingMessageAdmin)
