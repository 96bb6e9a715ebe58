from importlib import import_module

from django.contrib.admin import apps


class BackOfficeConfig(apps.AdminConfig):
    """Takes the place of `django.contrib.admin` in INSTALLED_APPS."""

    default_site = "orders.admin.site.BackOffice"

    def ready(self) -> None:
        super().ready()
        # Not from the package's __init__, which has to be imported before there is a site to register with.
        import_module("orders.admin.registry")
