"""Staff and their roles. A manager cannot reach beyond their own shops and rights through another account."""

from copy import deepcopy
from typing import Any

from django import forms
from django.contrib import admin
from django.contrib.auth.admin import UserAdmin
from django.contrib.auth.forms import UserChangeForm, UserCreationForm
from django.contrib.auth.models import Group, User
from django.db.models import Prefetch, QuerySet
from django.http import HttpRequest

from orders.admin.access import own_shops, shops_of, user_of
from orders.admin.base import Titled
from orders.models import Shop


class _Membership(forms.ModelForm):  # type: ignore[type-arg]
    groups = forms.ModelMultipleChoiceField(
        Group.objects.none(),
        label="Roles",
        widget=forms.CheckboxSelectMultiple,
        required=False,
        help_text="A viewer reads. Support holds, readdresses and cancels. The warehouse ships, takes returns and "
        "counts stock. Finance books payments, refunds and exports. A manager does all that, and the settings.",
    )
    shops = forms.ModelMultipleChoiceField(Shop.objects.none(), widget=forms.CheckboxSelectMultiple)


class NewStaffForm(_Membership, UserCreationForm):  # type: ignore[type-arg]
    pass


class StaffForm(_Membership, UserChangeForm):  # type: ignore[type-arg]
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.initial["shops"] = list(self.instance.shops.all())


def _grantable(user: User) -> QuerySet[Group]:
    """The groups that give nothing that this user lacks."""
    groups, own = Group.objects.order_by("id"), user.get_all_permissions()
    granted = groups.filter(permissions__isnull=False).values_list(
        "id", "permissions__content_type__app_label", "permissions__codename"
    )
    return groups.exclude(id__in={id for id, app, codename in granted if f"{app}.{codename}" not in own})


class StaffAdmin(Titled, UserAdmin):  # type: ignore[type-arg]
    heading = "Staff"
    form, add_form = StaffForm, NewStaffForm
    add_form_template = None
    list_display = ("username", "first_name", "last_name", "roles", "works_in", "is_active", "last_login")
    list_filter = ()
    readonly_fields = ("roles", "works_in")
    filter_horizontal = ()
    show_full_result_count = False

    @admin.display(description="roles")
    def roles(self, user: User) -> str:
        return "superuser" if user.is_superuser else ", ".join(group.name for group in user.groups.all())

    @admin.display(description="shops")
    def works_in(self, user: User) -> str:
        return "all" if user.is_superuser else ", ".join(shop.name for shop in vars(user)["shared_shops"])

    def get_queryset(self, request: HttpRequest) -> QuerySet[User]:
        users = User.objects.prefetch_related("groups", Prefetch("shops", own_shops(request), "shared_shops"))
        if not user_of(request).is_superuser:
            users = users.filter(id__in=own_shops(request).values("staff"), is_superuser=False)
        return users.order_by("username")

    def get_fieldsets(self, request: HttpRequest, obj: User | None = None) -> Any:
        person = ["first_name", "last_name", "email"]
        if obj is None:
            return [(None, {"fields": ["username", *person, "password1", "password2", "groups", "shops"]})]
        if not self.has_change_permission(request, obj):
            return [(None, {"fields": ["username", *person, "roles", "works_in", "is_active"]})]
        rights = ["is_active", "is_staff", "is_superuser"] if user_of(request).is_superuser else ["is_active"]
        return [(None, {"fields": ["username", "password", *person, "groups", "shops", *rights]})]

    def get_form(self, request: HttpRequest, obj: User | None = None, change: bool = False, **kwargs: Any) -> Any:
        form: Any = super().get_form(request, obj, **kwargs)
        # Declared fields are shared by every request, so this one gets copies.
        form.base_fields = fields = deepcopy(form.base_fields)
        fields["groups"].queryset = _grantable(user_of(request))
        fields["shops"].queryset = own_shops(request)
        fields["shops"].required = not user_of(request).is_superuser
        fields["shops"].initial = list(shops_of(request)) if len(shops_of(request)) == 1 else []
        return form

    def lookup_allowed(self, lookup: str, value: str, request: HttpRequest | None = None) -> bool:
        """A filter in the address could ask about a colleague's other shops."""
        return False

    def has_change_permission(self, request: HttpRequest, obj: User | None = None) -> bool:
        """Whoever can set an account's password has all that the account has."""
        user = user_of(request)
        if not super().has_change_permission(request, obj):
            return False
        if obj is None or user.is_superuser:
            return True
        # An inactive account has no permissions for now, but may be turned on again.
        rights = User(id=obj.id, is_active=True, is_superuser=obj.is_superuser).get_all_permissions()
        return rights <= user.get_all_permissions() and not obj.shops.exclude(slug__in=shops_of(request)).exists()

    def has_delete_permission(self, request: HttpRequest, obj: User | None = None) -> bool:
        return user_of(request).is_superuser

    def save_model(self, request: HttpRequest, obj: User, form: Any, change: bool) -> None:
        obj.is_staff = obj.is_staff or not change
        super().save_model(request, obj, form, change)

    def save_related(self, request: HttpRequest, form: Any, formsets: Any, change: bool) -> None:
        super().save_related(request, form, formsets, change)
        form.instance.shops.set(form.cleaned_data["shops"])
