from django.urls import path

from orders.public import views

urlpatterns = [
    path("webhooks/<slug:provider>/<slug:shop>/", views.webhook),
    path("pay/<str:token>/", views.payment_link),
    path("pay/<str:token>/status/", views.payment_link, {"reopen": False}),
]
