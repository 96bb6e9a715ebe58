"""What a new shop has yet to set up, for its home page."""

from dataclasses import dataclass

from django.conf import settings
from django.contrib.admin.utils import quote
from django.db.models import Count, Exists, OuterRef, Q
from django.http import HttpRequest
from django.urls import reverse

from orders.admin.access import user_of
from orders.models import ApiKey, Channel, Order, PaymentMethod, ProviderAccount, Shop
from orders.provider_registry import PAYMENT_PROVIDERS

#: More would push the day's work off the page. Choosing a shop shows its own.
_MOST_SHOPS = 2


@dataclass(frozen=True)
class Step:
    done: bool
    label: str
    why: str
    url: str = ""


def left_to_set_up(request: HttpRequest, slugs: list[str]) -> dict[Shop, list[Step]]:
    """Every step, for each shop that has any left."""
    if not user_of(request).has_perm("orders.change_shop"):
        return {}
    shop = OuterRef("slug")
    providers = ProviderAccount.objects.filter(shop=shop, provider__in=list(PAYMENT_PROVIDERS))
    shops = Shop.objects.filter(slug__in=slugs, show_checklist=True).annotate(
        has_provider=Exists(providers.exclude(api_key="")),
        has_instructions=Exists(PaymentMethod.objects.filter(shop=shop).exclude(instructions="")),
        has_key=Exists(ApiKey.objects.filter(shop=shop, revoked_at=None, read_only=False).exclude(scopes=[])),
        has_channel=Exists(Channel.objects.filter(shop=shop)),
        has_orders=Exists(Order.objects.filter(tenant=shop)),
        colleagues=Count("staff", filter=Q(staff__is_active=True) & ~Q(staff=request.user.pk)),
    )
    steps = {shop: _steps(shop, vars(shop)) for shop in shops.order_by("name")}
    unfinished = [(shop, listed) for shop, listed in steps.items() if not all(step.done for step in listed)]
    return dict(unfinished[:_MOST_SHOPS])


def _steps(shop: Shop, facts: dict[str, object]) -> list[Step]:
    own_page = reverse("admin:orders_shop_change", args=[quote(shop.slug)])

    def adding(model: str) -> str:
        return reverse(f"admin:{model}_add", query={"shop": shop.slug})

    return [
        Step(bool(shop.sender), "Give the sender's address", "Customers' mail comes from it.", own_page),
        Step(
            settings.EMAIL_BACKEND != "orders.services.mail.FolderBackend",
            "Connect a mail server",
            "Until whoever runs Orderkeep sets EMAIL_URL, mail goes to a folder and reaches nobody.",
        ),
        Step(
            bool(facts["has_provider"] or facts["has_instructions"] or facts["has_channel"]),
            "Tell customers how to pay",
            "Give a method its instructions, such as your bank details, or add Stripe under Providers.",
            adding("orders_paymentmethod"),
        ),
        Step(
            bool(facts["has_channel"] or facts["has_key"] or facts["has_orders"]),
            "Bring in orders",
            "Connect WooCommerce or Shopify, make an API key for another storefront, or upload a file of orders.",
            adding("orders_channel"),
        ),
        Step(
            bool(facts["colleagues"]),
            "Add your staff",
            "Each gets the role of their job.",
            reverse("admin:auth_user_add"),
        ),
        Step(shop.require_two_factor, "Require two-factor sign-in", "Then a stolen password moves no money.", own_page),
    ]
