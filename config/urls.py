from django.contrib import admin
from django.urls import include, path
from django.views.generic import RedirectView

handler500 = "config.refusals.server_error"

urlpatterns = [
    path("", include("orders.api.urls")),
    path("", include("orders.public.urls")),
    path("", RedirectView.as_view(pattern_name="admin:index")),
    path("admin/", admin.site.urls),
]
