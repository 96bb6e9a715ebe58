from django.contrib import admin
from django.urls import include, path
from django.views.generic import RedirectView

from orders.api import urls as api

handler400 = "config.http.error_pages.bad_request"
handler403 = "config.http.error_pages.forbidden"
handler404 = "config.http.error_pages.not_found"
handler500 = "config.http.error_pages.server_error"

urlpatterns = [
    *api.urlpatterns,  # First and with no `include`, each level of which costs a request 2%.
    path("", include("orders.public.urls")),
    path("", RedirectView.as_view(pattern_name="admin:index")),
    path("admin/", admin.site.urls),
]
