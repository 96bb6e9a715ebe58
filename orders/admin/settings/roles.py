"""The ready-made roles. They are Django groups, which get what they lack after every migration."""

from typing import Any

from django.contrib.auth.models import Group, Permission
from django.db import connection

from actors import Message
from orders.admin.commands.declared import inputs_of
from orders.models import Order, Stock

_READS = {"orders.view_order", "orders.view_stock", "orders.view_unmatchedpayment"}
_COMMANDS = {
    "viewer": "",
    "support": "add_note hold release edit_address cancel cancel_remainder extend_deadline resend_mail "
    "request_payment accept edit_lines reorder recall withdraw_recall "
    "request_return approve_return decline_return withdraw_return refund_return replace exchange",
    "warehouse": "add_note move_reservation send_to_warehouse confirm_recall ship add_box deliver "
    "receive_return receive_items",
    "finance": "add_note request_payment extend_deadline accept write_off refund_parcel resend_mail refund_return",
    "manager": "",
}
_EXTRAS = {
    "support": {"orders.add_order"},
    "warehouse": {Stock.actor_type.permission(name) for name in Stock.actor_type.commands},
    "finance": {"orders.export_order", "orders.charge_order", "orders.change_unmatchedpayment"},
    "manager": {"auth.view_user", "auth.add_user", "auth.change_user"},
}
_SUPERUSERS_ONLY = {"orders.add_shop", "orders.delete_shop"}
ROLES = tuple(_COMMANDS)


def _roles_for(command: type[Message]) -> list[str]:
    """A command that no role names goes by what it is about: money to finance, and parcels to the warehouse."""
    if named := [role for role, names in _COMMANDS.items() if command.stored_name in names.split()]:
        return named
    inputs = [each for each in inputs_of(command) if not each.is_refund_route]
    if any(each.is_money or each.children in ("payments", "refunds") for each in inputs):
        return ["finance"]
    return ["warehouse"] if any(each.children == "shipments" for each in inputs) else []


def install(**kwargs: Any) -> None:
    if Group._meta.db_table not in connection.introspection.table_names():
        return
    stored = {f"{p.content_type.app_label}.{p.codename}": p for p in Permission.objects.select_related("content_type")}
    granted = {role: _READS | _EXTRAS.get(role, set()) for role in ROLES}
    for name, command in Order.actor_type.commands.items():
        for role in _roles_for(command):
            granted[role].add(Order.actor_type.permission(name))
    granted["manager"] |= {name for name in stored if name.startswith(("orders.", "actors."))} - _SUPERUSERS_ONLY
    for role, names in granted.items():
        Group.objects.get_or_create(name=role)[0].permissions.add(*(stored[name] for name in names & stored.keys()))
