"""The DRF and admin mixins, as an ordinary project uses them."""

from dataclasses import dataclass
from datetime import timedelta
from decimal import Decimal
from uuid import uuid4

import pytest
from django.contrib import admin
from django.contrib.auth.models import Permission, User
from django.test import Client
from django.urls import path
from rest_framework import (
    authentication,
    negotiation,
    parsers,
    permissions,
    renderers,
    routers,
    serializers,
    views,
    viewsets,
)

from actors import Invalid, Message, api, validation
from actors.admin import CommandsMixin
from actors.admin.forms import MessageForm
from actors.admin.types import ActorTypeAdmin
from actors.declare.machine import transitions_of
from actors.models import HostedType
from actors.testing import make
from tests.actors.zoo.models import Badge, Door, Visitor


class BadgeSerializer(serializers.ModelSerializer):
    class Meta:
        model = Badge
        fields = ["status", "count", "version", "bearers"]


class BadgeViewSet(api.CommandsMixin, viewsets.ReadOnlyModelViewSet):
    queryset = Badge.objects.filter(tenant="")
    serializer_class = BadgeSerializer
    # DRF's own classes, in place of Orderkeep's.
    authentication_classes, permission_classes = [authentication.SessionAuthentication], [permissions.IsAuthenticated]
    parser_classes, renderer_classes, throttle_classes = (
        [parsers.JSONParser, parsers.MultiPartParser],
        [renderers.JSONRenderer],
        [],
    )
    content_negotiation_class = negotiation.DefaultContentNegotiation

    def get_exception_handler(self):
        return views.exception_handler


class ActorAdmin(CommandsMixin, admin.ModelAdmin):
    pass


site, router = admin.AdminSite(), routers.SimpleRouter()
site.register([Badge, Door], ActorAdmin)
site.register(HostedType, ActorTypeAdmin)
site.actor_tenants = lambda request: [""]
router.register("badges", BadgeViewSet)
urlpatterns = [path("admin/", site.urls), *router.urls]


@pytest.fixture
def ada(db, settings):
    settings.ROOT_URLCONF = __name__
    settings.MIDDLEWARE = [name for name in settings.MIDDLEWARE if name.startswith("django.contrib.")]
    settings.TEMPLATES = [{**settings.TEMPLATES[0], "DIRS": []}]
    user = User.objects.create(username="ada", is_staff=True)
    allowed = [f"{name}_{model}" for name in ("view", "open", "add", "lock", "note") for model in ("badge", "door")]
    user.user_permissions.set(Permission.objects.filter(codename__in=allowed))
    client = Client()
    client.force_login(user, "django.contrib.auth.backends.ModelBackend")
    return client


def post(client, badge, command, body="{}", **headers):
    return client.post(f"/badges/{badge.pk}/{command}/", body, "application/json", headers=headers)


def test_a_command_is_answered_with_the_actor_and_a_refusal_with_its_code(ada):
    badge = make(Badge)
    opened, again = post(ada, badge, "open"), post(ada, badge, "open")
    assert (opened.json(), opened["ETag"]) == ({"status": "open", "count": 0, "version": 1, "bearers": []}, '"1"')
    assert (again.status_code, again.json()["code"]) == (409, "ILLEGAL_TRANSITION")
    assert post(ada, badge, "add", {"amount": 1000}).json()["code"] == "TOO_MUCH"
    assert badge.history.latest().history_by == "ada"


def test_a_retry_acts_once_and_a_stale_version_not_at_all(ada):
    badge = make(Badge)
    first, second = (post(ada, badge, "add", {"amount": 2}, idempotency_key="k") for _ in range(2))
    assert (first.json()["reply"], second.json(), second["Idempotent-Replayed"]) == (2, first.json(), "true")
    assert post(ada, badge, "add", if_match='"0"').status_code == 412
    assert post(ada, badge, "add", {"version": 0}).json()["code"] == "CONCURRENT_UPDATE"


@pytest.mark.parametrize(
    ("command", "body"),
    [
        ("add", '{"amount": "two"}'),
        ("add", '{"reply_to": {"request": "x"}}'),
        ("add", '{"amount": 99999999999}'),
        ("add", "[1]"),
        ("note", r'{"value": "\u0000"}'),
        ("note", r'{"value": "\ud800"}'),
    ],
)
def test_a_bad_body_is_invalid(ada, command, body):
    response = post(ada, make(Badge), command, body)
    assert (response.status_code, response.json()["code"], Badge.history.count()) == (400, "INVALID", 1)


def test_outsiders_cannot_send(ada):
    own, foreign = make(Badge), make(Badge, tenant="other")
    answers = post(Client(), own, "open"), post(ada, own, "do", {"script": "x"}), post(ada, foreign, "open")
    assert [answer.status_code for answer in answers] == [403, 403, 404]
    pages = f"{own.pk}/do/do", f"{foreign.pk}/do/open", f"{own.pk}/do/fly", f"{own.pk}/delete", "x/do/open"
    assert [ada.post(f"/admin/zoo/badge/{page}/").status_code for page in pages] == [403, 404, 404, 403, 404]
    assert Badge.history.count() == 2


def test_the_admin_has_a_button_for_each_permitted_command_and_says_why_one_is_off(ada):
    page = ada.get(f"/admin/zoo/door/{make(Door, visitors=[Visitor(name='ann')]).pk}/change/").text
    assert ('href="../do/open/"' in page, "do/kick/" in page) == (True, False)
    assert 'value="Lock" title="Somebody is inside." disabled' in page


def test_the_types_pages_take_an_id_that_is_no_number(ada):
    page = f"/admin/actors/hostedtype/zoo.Badge/{make(Badge).pk}/"
    assert page in ada.get("/admin/actors/hostedtype/zoo.Badge/?before=x").text
    assert [ada.get(url).status_code for url in (page, f"{page[:-2]}/")] == [200, 404]


def test_a_form_acts_once_and_only_on_the_version_that_it_showed(ada):
    badge = make(Badge)
    url = f"/admin/zoo/badge/{badge.pk}/do/add/"
    shown = {field.name: field.value() for field in ada.get(url).context["form"]}
    assert "Enter a whole number" in ada.post(url, shown | {"amount": "x"}).text
    assert [ada.post(url, shown | {"amount": 5}).status_code for _ in range(2)] == [302, 302]
    stale = ada.post(url, shown | {"_token": uuid4().hex})
    assert (stale.status_code, Badge.objects.get().count, badge.history.latest().history_by) == (409, 5, "ada")
    ada.post(url, {field.name: field.value() for field in stale.context["form"]})
    assert Badge.objects.get().count == 6


def test_a_transitions_own_permission_holds_at_both_entrances(ada, monkeypatch):
    monkeypatch.setattr(transitions_of(Badge.open)["closed"], "permission", lambda badge, user: badge.count > 0)
    badge = make(Badge)
    url = f"/admin/zoo/badge/{badge.pk}/"
    shown = {field.name: field.value() for field in ada.get(f"{url}do/open/").context["form"]}
    assert "do/open/" not in ada.get(f"{url}change/").text
    assert "may not open" in ada.post(f"{url}do/open/", shown).context["form"].errors["__all__"][0]
    refused = post(ada, badge, "open")
    assert (refused.status_code, refused.json()["code"]) == (403, "NOT_PERMITTED")
    post(ada, badge, "add")
    assert post(ada, badge, "open").json()["status"] == "open"


def test_a_form_body_has_numbers_too(ada):
    url = f"/badges/{make(Badge).pk}/add/"
    assert ada.post(url, {"amount": "2", "version": "0"}).json()["reply"] == 2
    assert list(ada.post(url, {"amount": "two", "other": "1"}).json()["errors"]) == ["amount", "other"]


@dataclass(frozen=True)
class Bill(Message):
    rate: Decimal | None = None
    spent: timedelta = timedelta(hours=1)


@pytest.mark.parametrize("rate", ["NaN", "-Infinity", "sNaN"])
def test_a_decimal_must_be_a_number(rate):
    with pytest.raises(Invalid, match="rate: It must be a finite number"):
        validation.validated(Bill, {"rate": rate})


def test_a_form_takes_a_duration_as_django_writes_it():
    shown = {field.name: field.value() for field in MessageForm(Bill, initial={"_version": 0})}
    for typed, meant in ({}, Bill()), ({"spent": "1:30:00", "rate": "2.5"}, Bill(Decimal("2.5"), timedelta(hours=1.5))):
        form = MessageForm(Bill, shown | typed)
        assert (form.errors, form.message) == ({}, meant)
