from django import template

from orders.services import cautions

register = template.Library()


@register.inclusion_tag("orders/admin/cautions.html", takes_context=True)
def order_cautions(context: template.Context) -> dict[str, object]:
    """Each with the buttons that put it right, as far as the order and the role allow them."""
    order, can = context["order"], context["can"]
    found = [(one.text, [can[name] for name in one.remedies if name in can]) for one in cautions.of(order)]
    return {"cautions": found, "order": order}
