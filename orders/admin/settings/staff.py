"""Staff and their roles. A manager cannot reach beyond their own shops and rights through another account."""

from copy import deepcopy
from typing import Any

from django import forms
from django.contrib import admin
from django.contrib.auth import logout
from django.contrib.auth.admin import GroupAdmin, UserAdmin
from django.contrib.auth.forms import UserChangeForm, UserCreationForm
from django.contrib.auth.models import Group, Permission, User
from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.db.models import Case, Exists, OuterRef, Prefetch, QuerySet, When
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from orders.admin.access import own_shops, shops_of, user_of
from orders.admin.settings.base import SettingsAdmin
from orders.admin.settings.forms import SettingsForm
from orders.models import Authenticator, Shop
from orders.services import accounts


class _Membership(SettingsForm):
    groups = forms.ModelMultipleChoiceField(
        Group.objects.none(),
        label="Roles",
        widget=forms.CheckboxSelectMultiple,
        required=False,
        help_text="A viewer reads. Support takes, changes, holds and cancels orders. The warehouse ships, takes "
        "returns and counts stock. Finance books payments, refunds and exports. A manager does all that, and the "
        "settings.",
    )
    shops = forms.ModelMultipleChoiceField(Shop.objects.none(), widget=forms.CheckboxSelectMultiple)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if "email" in self.fields:
            self.fields["email"].help_text = "With it, they can reset a forgotten password themselves."


class NewStaffForm(_Membership, UserCreationForm):  # type: ignore[type-arg]
    pass


class StaffForm(_Membership, UserChangeForm):  # type: ignore[type-arg]
    password = None  # type: ignore[assignment]
    editor: User

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.initial["shops"] = list(self.instance.shops.all())

    def clean(self) -> None:
        """Somebody must be left who can give rights back."""
        super().clean()
        if self.errors:
            return
        person, new = self.instance, self.cleaned_data
        signs_in = new["is_active"] and new.get("is_staff", True)
        if not (signs_in and new.get("is_superuser")) and _is_last_superuser(person):
            raise forms.ValidationError("This is the only superuser. Make someone else one first.")
        if person == self.editor and not person.is_superuser:
            manages = signs_in and new["groups"].filter(permissions__codename="change_user").exists()
            if refusal := _left_without_manager(person, person.shops.exclude(pk__in=new["shops"] if manages else [])):
                raise forms.ValidationError(refusal)


def _is_last_superuser(person: User) -> bool:
    """Two who demote each other at once both want the other's lock, so at most one of them succeeds."""
    if not person.is_superuser:
        return False
    superusers = User.objects.filter(is_superuser=True, is_active=True, is_staff=True)
    return list(superusers.select_for_update(no_key=True).order_by("id")) == [person]


def _left_without_manager(person: User, shops: QuerySet[Shop]) -> str:
    others = User.objects.filter(is_active=True, groups__permissions__codename="change_user").exclude(id=person.id)
    shop = shops.exclude(staff__in=others).first()
    return f"Nobody else manages the staff of {shop}. Give a colleague that role first." if shop else ""


def _grantable(user: User) -> QuerySet[Group]:
    """The groups that give nothing that this user lacks."""
    groups, own = Group.objects.order_by("id"), user.get_all_permissions()
    granted = groups.filter(permissions__isnull=False).values_list(
        "id", "permissions__content_type__app_label", "permissions__codename"
    )
    return groups.exclude(id__in={id for id, app, codename in granted if f"{app}.{codename}" not in own})


class StaffAdmin(SettingsAdmin, UserAdmin):  # type: ignore[type-arg]
    heading = "Staff"
    form, add_form = StaffForm, NewStaffForm
    add_form_template = None
    change_form_template = "orders/admin/settings/person.html"
    change_user_password_template = "orders/admin/settings/password.html"
    row_actions = ("remove", "reset_two_factor")
    list_display = ("username", "name", "roles", "works_in", "is_active", "two_factor", "last_login")
    list_filter = ()
    fixed_fields = ("roles", "works_in")
    filter_horizontal = ()
    show_full_result_count = False

    def name(self, user: User) -> str:
        return user.get_full_name()

    @admin.display(boolean=True, description="two-factor")
    def two_factor(self, user: User) -> bool:
        return bool(vars(user)["has_app"])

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
        return users.annotate(has_app=Exists(Authenticator.objects.filter(user=OuterRef("id")))).order_by("username")

    def get_fieldsets(self, request: HttpRequest, obj: User | None = None) -> Any:
        person = ["first_name", "last_name", "email"]
        if obj is None:
            return [(None, {"fields": ["username", *person, "password1", "password2", "groups", "shops"]})]
        if not self.has_change_permission(request, obj):
            return [(None, {"fields": ["username", *person, "roles", "works_in", "is_active"]})]
        rights = ["is_active", "is_staff", "is_superuser"] if user_of(request).is_superuser else ["is_active"]
        return [(None, {"fields": ["username", *person, "groups", "shops", *rights]})]

    def get_form(self, request: HttpRequest, obj: User | None = None, change: bool = False, **kwargs: Any) -> Any:
        form: Any = super().get_form(request, obj, **kwargs)
        # Declared fields are shared by every request, so this one gets copies.
        form.editor = user_of(request)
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
        """Never one's own account, so a superuser is always left."""
        return user_of(request).is_superuser and obj != request.user

    def save_model(self, request: HttpRequest, obj: User, form: Any, change: bool) -> None:
        obj.is_staff = obj.is_staff or not change
        super().save_model(request, obj, form, change)
        if change and {"is_active", "is_staff"} & {*form.changed_data}:
            accounts.end_sessions(obj)  # Or a session from before would work again with the account.

    def response_change(self, request: HttpRequest, obj: User) -> HttpResponse:
        if obj == request.user and not (obj.is_active and obj.is_staff):
            logout(request)
            return redirect("admin:login")
        return super().response_change(request, obj)

    def save_related(self, request: HttpRequest, form: Any, formsets: Any, change: bool) -> None:
        super().save_related(request, form, formsets, change)
        form.instance.shops.set(form.cleaned_data["shops"])

    @transaction.atomic
    def user_change_password(self, request: HttpRequest, id: str, form_url: str = "") -> HttpResponse:
        """Django's own has no transaction in which the row could be locked."""
        return super().user_change_password(request, id, form_url)

    def about(self, request: HttpRequest, person: User) -> dict[str, Any]:
        removable = self.has_change_permission(request) and person.shops.count() > 1
        return {"removable_from": vars(person)["shared_shops"] if removable else []}

    def remove(self, request: HttpRequest, person: User) -> HttpResponse | None:
        """From one shop. It needs no say over the account, which may also belong to shops that are not the user's."""
        shops = own_shops(request).filter(slug=request.POST.get("shop", ""), staff=person)
        if not (shop := shops.first()):
            refusal = f"{person} does not work in that shop."
        elif person.shops.count() == 1:
            refusal = f"That is the only shop of {person}. Untick Active instead, so that you can take them back."
        else:
            refusal = _left_without_manager(person, shops) if person == request.user else ""
        if shop is None or refusal:
            self.message_user(request, refusal, "ERROR")
            return None
        shop.staff.remove(person)
        self.message_user(request, f"{person} no longer works in {shop}.")
        return redirect(self.url("changelist"))

    def reset_two_factor(self, request: HttpRequest, person: User) -> None:
        """Not one's own, which takes the password."""
        if person == request.user or not self.has_change_permission(request, person):
            raise PermissionDenied
        accounts.reset_two_factor(person)
        self.message_user(request, f"{person} is logged out, and can now log in with the password and set up anew.")


class RoleAdmin(SettingsAdmin, GroupAdmin):
    heading = "Roles"
    intro = "Each upgrade gives the five standard roles their rights back. For fewer rights, add a role."
    list_display = ("name",)
    search_fields = filter_horizontal = ()

    def formfield_for_manytomany(self, db_field: Any, request: Any = None, **kwargs: Any) -> Any:
        rights = Permission.objects.order_by(
            Case(When(content_type__app_label="orders", then=0), default=1), "content_type", "codename"
        )
        kwargs["queryset"] = rights
        field = super().formfield_for_manytomany(
            db_field, request, widget=forms.CheckboxSelectMultiple({"class": "many"}), **kwargs
        )
        vars(field)["label_from_instance"] = lambda permission: permission.name
        return field
