import subprocess
import sys

import pytest

from actors.declare.registry import hosted
from actors.models import DeadLetter, OutboxJob
from examples.accounts import Account, Deposit
from orders import messages
from tests.config.installation import CHECKOUT
from tests.orders.admin.scene import dead_mail
from tests.orders.admin.staff import text
from tests.orders.cast import in_state, paid, place, send

TYPES = "/admin/actors/hostedtype/"


def test_every_actor_type_has_a_page(admin_client):
    for name, actor_type in hosted.items():
        assert ('<svg class="machine"' in admin_client.get(f"{TYPES}{name}/").text) == bool(actor_type.machine)


def test_staff_see_only_the_types_that_they_may_view(manager):
    assert list(manager.get(TYPES).context["types"]) == ["orders.Order", "orders.Stock"]
    assert manager.get(f"{TYPES}examples.Account/").status_code == 404


def test_the_diagram_counts_each_state_and_the_list_filters_by_it(manager):
    place(), place(), paid(reference="1001")
    page = manager.get(f"{TYPES}orders.Order/", {"status": "PAID"})
    assert "New2 Awaiting payment0 Accepted0 Paid1" in text(page)
    assert [order.key for order in page.context["actors"]] == ["1001"]


def test_an_instance_shows_its_history_mailbox_and_timers(manager):
    order = in_state("AWAITING_PAYMENT")
    order.self_ref.tell(messages.AddNote("Queued"))
    page = manager.get(f"{TYPES}orders.Order/{order.id}/")
    assert [letter.name for letter in page.context["letters"]] == ["add_note"]
    assert [timer.timer for timer in page.context["timers"]] == ["reminder", "deadline"]
    assert "status: NEW &rarr; AWAITING_PAYMENT" in text(page)


def test_ignored_messages_and_dead_letters_are_on_the_orders_timeline(manager):
    order = send(place(), *[messages.RecordPayment(100, "transfer", "bank-1")] * 2)
    dead_mail(order, "The server is down")
    page = text(manager.order(order))
    assert all(said in page for said in ("Ignored: record payment", "on the books already", "The server is down"))


def test_a_dead_letter_is_replayed_once(manager):
    replay = f"/admin/actors/deadletter/{dead_mail(place(), 'Down').id}/replay/"
    assert "Queued 1 dead letter" in text(manager.post(replay, follow=True))
    assert "no longer a dead letter" in text(manager.post(replay, follow=True))
    assert (DeadLetter.objects.count(), OutboxJob.objects.count()) == (0, 1)


_BARE_PROJECT = """
import django
from django.conf import settings
from examples.bare import settings as bare

contrib = "admin auth contenttypes sessions messages staticfiles".split()
settings.configure(
    INSTALLED_APPS=[*(f"django.contrib.{app}" for app in contrib), *bare.INSTALLED_APPS],
    DATABASES=bare.DATABASES,
    MIDDLEWARE=[
        "django.contrib.sessions.middleware.SessionMiddleware",
        "django.contrib.auth.middleware.AuthenticationMiddleware",
        "django.contrib.messages.middleware.MessageMiddleware",
    ],
    TEMPLATES=[{
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "APP_DIRS": True,
        "OPTIONS": {"context_processors": [
            "django.template.context_processors.request", "django.contrib.auth.context_processors.auth"
        ]},
    }],
    ROOT_URLCONF="__main__", SECRET_KEY="for this test", STATIC_URL="/static/", ALLOWED_HOSTS=["testserver"],
)
django.setup()
from django.contrib import admin, auth
from django.test import Client
from django.urls import path

urlpatterns = [path("admin/", admin.site.urls)]
client = Client()
client.force_login(auth.get_user_model().objects.get())
for url in input().split():
    print(client.get(url).text)
"""


@pytest.mark.django_db(transaction=True)
def test_the_pages_work_in_a_project_that_has_only_the_engine(admin_user):
    Account.ref("savings").ask(Deposit(731))
    account = f"{TYPES}examples.Account/{Account.objects.get().id}/"
    urls = f"/admin/ {TYPES}examples.Auction/ {account} /admin/actors/deadletter/"
    run = [sys.executable, "-c", _BARE_PROJECT]
    pages = subprocess.run(run, input=urls, text=True, stdout=subprocess.PIPE, check=True, cwd=CHECKOUT).stdout
    assert all(
        said in pages for said in ("Django site admin", "OPEN to CHARGING", "<code>731</code>", "0 dead letters")
    )
