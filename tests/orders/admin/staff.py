"""A member of staff at a browser without scripts: they open a page, type into its form and send it."""

from html.parser import HTMLParser
from uuid import uuid4

from django.contrib.auth.models import Group, User
from django.test import Client
from django.utils.html import strip_tags

ORDERS = "/admin/orders/order/"


def hire(role, *shops, name=None, password=None):
    user = User.objects.create_user(name or f"{role}-{uuid4().hex[:6]}", password=password, is_staff=True)
    user.groups.add(Group.objects.get(name=role))
    user.shops.add(*shops)
    return user


def text(response):
    """What the page says, without its menu."""
    return " ".join(
        strip_tags(response.text.partition('tabindex="-1">')[2] or response.text).replace("&#x27;", "'").split()
    )


class _Values(HTMLParser):
    def __init__(self):
        super().__init__()
        self.values, self.open = {}, None

    def handle_starttag(self, tag, attributes):
        said = dict(attributes)
        if tag in ("select", "textarea"):
            self.open = said["name"]
        elif tag == "option" and ("selected" in said or self.open not in self.values):
            self.values[self.open] = said["value"]
        elif tag == "input" and "name" in said and (said["type"] not in ("checkbox", "radio") or "checked" in said):
            self.values[said["name"]] = said.get("value", "on" if said["type"] == "checkbox" else "")

    def handle_data(self, data):
        if self.lasttag == "textarea" and self.open:
            self.values[self.open] = data.removeprefix("\n")

    def handle_endtag(self, tag):
        self.open = None if tag in ("select", "textarea") else self.open


def values(response):
    """What the page's first form would send."""
    parser = _Values()
    parser.feed(response.text.partition("<main")[2].partition("</form>")[0])
    return parser.values


class Staff(Client):
    def __init__(self, role, *shops, name=None):
        super().__init__()
        self.user = hire(role, *shops, name=name)
        self.force_login(self.user)

    def order(self, order):
        return self.get(f"{ORDERS}{order.id}/change/")

    def form(self, order, command):
        return values(self.get(f"{ORDERS}{order.id}/do/{command}/"))

    def confirm(self, url, form, **options):
        """Without scripts, a form whose typed values change what it does has to be sent twice."""
        response = self.post(url, form, **options)
        if 'id="unconfirmed"' in response.text:
            return self.post(url, form | {"seal": values(response)["seal"]}, **options)
        return response

    def submit(self, order, command, form, **typed):
        response = self.confirm(f"{ORDERS}{order.id}/do/{command}/", form | typed, follow=True)
        order.refresh_from_db()
        return response

    def do(self, order, command, **typed):
        return self.submit(order, command, self.form(order, command), **typed)

    def preview(self, order, command, **typed):
        return text(self.do(order, command, _preview="1", **typed))

    def listed(self, **filters):
        return [row["order"].key for row in self.get(ORDERS, filters).context["rows"]]
