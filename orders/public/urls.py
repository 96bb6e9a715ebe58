from django.urls import path, re_path

from orders.public import channels, order_page, paying, views

urlpatterns = [
    path("webhooks/channels/<slug:shop>/<slug:channel>/", channels.webhook),
    path("webhooks/<slug:provider>/<slug:shop>/", views.webhook),
    path("pay/<str:link>/", paying.payment_link),
    path("pay/<str:link>/status/", paying.payment_link, {"reopen": False}),
    re_path(r"^pay(?:/(?P<rest>.*))?$", paying.mangled_link),
    re_path(r"^order(?:/(?P<rest>.*))?$", order_page.order_page),
]
