"""Once the cause of a failure is mended, what failed goes now, once and in order."""

import re

import pytest
from django.core.management import CommandError
from django.test import Client

from actors.models import DeadLetter, OutboxJob
from actors.testing import drain
from orders import messages
from orders.models import WebhookAttempt, WebhookEndpoint
from tests.orders.admin.scene import dead_mail
from tests.orders.admin.staff import ORDERS, Staff, values
from tests.orders.cast import SHOP, paid, place, send
from tests.orders.test_webhooks import subscribe, webhooks  # noqa: F401

RETRIES, DEAD, LOG = "/admin/actors/outboxjob/", "/admin/actors/deadletter/", "/admin/orders/webhookattempt/"


@pytest.fixture
def receiver(subscribe):  # noqa: F811
    """An order's first event was given up on, its second waits for an hour, and its third is behind that."""
    receiver = subscribe()
    receiver.script = [(410, {}), (503, {"Retry-After": "3600"})]
    receiver.order = place()
    drain()
    WebhookEndpoint.objects.update(enabled=True)
    send(receiver.order, messages.Pay(1500), messages.Ship())
    drain()
    receiver.requests.clear()
    receiver.page = f"/admin/orders/webhookendpoint/{receiver.endpoint.id}/"
    return receiver


WAYS = {
    "failed events": lambda page: (f"{page}send_failed/", {}),
    "from the first position": lambda page: (f"{page}replay/", {"first": 1}),
    "only the first position": lambda page: (f"{page}replay/", {"first": 1, "last": 1}),
    "the log": lambda page: (
        LOG,
        {"action": "resend", "_selected_action": list(WebhookAttempt.objects.values_list("id", flat=True))},
    ),
    "the dead letter": lambda page: (f"{DEAD}{DeadLetter.objects.get().id}/replay/", {}),
}


@pytest.mark.parametrize("way", WAYS.values(), ids=WAYS)
def test_however_staff_send_again_it_goes_now_once_and_in_order(manager, receiver, way):
    url, form = way(receiver.page)
    for _ in range(2):
        assert manager.post(url, form).status_code == 302
    drain()
    assert receiver.types == ["created", "paid", "shipped"]
    assert (OutboxJob.objects.count(), DeadLetter.objects.count()) == (0, 0)


@pytest.mark.parametrize("way", WAYS.values(), ids=WAYS)
def test_a_disabled_endpoint_says_that_nothing_was_queued(manager, receiver, way):
    WebhookEndpoint.objects.update(enabled=False)
    before = list(OutboxJob.objects.order_by("id").values())
    said = [str(message) for message in manager.post(*way(receiver.page), follow=True).context["messages"]]
    assert ["disabled, so nothing was queued" in message for message in said] == [True]
    assert (list(OutboxJob.objects.order_by("id").values()), DeadLetter.objects.count()) == (before, 1)
    with pytest.raises(CommandError, match="disabled"):
        webhooks("replay", receiver.url, "--after", "0")


def test_a_reload_does_not_send_again_what_has_arrived_meanwhile(manager, receiver):
    for _ in range(2):
        manager.post(f"{receiver.page}replay/", {"first": 1, "_once": "token"})
        drain()
    assert receiver.types == ["created", "paid", "shipped"]


def test_correcting_the_address_sends_what_waits(manager, receiver):
    form = values(manager.get(f"{receiver.page}change/"))
    manager.post(f"{receiver.page}change/", form | {"url": f"{receiver.url}s"})
    drain()
    assert receiver.types == ["paid", "shipped"]


def test_enabling_an_endpoint_names_the_position_from_which_it_missed_events(manager, subscribe):  # noqa: F811
    receiver, order = subscribe(), paid()
    page = f"/admin/orders/webhookendpoint/{receiver.endpoint.id}/"
    drain()
    manager.post(f"{page}replay/", {"first": 1, "last": 1})
    drain()
    WebhookEndpoint.objects.update(enabled=False)
    send(order, messages.Ship())
    drain()
    receiver.requests.clear()
    answer = manager.post(f"{page}change/", values(manager.get(f"{page}change/")) | {"enabled": "on"}, follow=True)
    manager.post(f"{page}replay/", {"first": re.search(r"on its page, from (\d+)\.", answer.text)[1]})
    drain()
    assert receiver.types == ["shipped"]


def test_a_retry_links_to_its_order_and_endpoint_and_is_tried_now_by_its_own_manager(manager, receiver, other_shop):
    page = manager.get(RETRIES).text
    assert f"{ORDERS}{receiver.order.id}/change/" in page and f"{receiver.page}change/" in page
    try_now = re.search('formaction="(.*?)">Try now', page)[1]
    for client, arrived in (Staff("manager", other_shop), []), (manager, ["paid", "shipped"]):
        client.post(try_now)
        drain()
        assert receiver.types == arrived


def test_a_dead_mail_links_to_the_address_the_wording_and_the_sender(manager, shop):
    dead_mail(paid(), "Refused")
    shop.mail_settings.create(kind="paid", subject="Our own words")
    links = re.findall('class="remedy" href="(.*?)"', manager.get(DEAD).text)
    pages = [values(manager.get(link.replace("&amp;", "&"), follow=True)) for link in links]
    corrected = [page[field] for page, field in zip(pages, ("email", "subject", "sender"), strict=True)]
    assert corrected == ["ada@example.com", "Our own words", "orders@acme.example"]


@pytest.mark.parametrize("url", ["https://[bad/hook", "https://erp.example:99999/", "erp", "https://erp.example/\x7f"])
def test_a_bad_address_for_an_endpoint_is_an_error_beside_its_field(manager, url):
    page = manager.post("/admin/orders/webhookendpoint/add/", {"shop": SHOP, "url": url})
    assert (list(page.context["adminform"].form.errors), values(page)["url"]) == (["url"], url)


def test_every_error_in_the_back_office_is_a_page_of_ours(manager, shop, monkeypatch):
    strict = Client(enforce_csrf_checks=True, raise_request_exception=False)
    strict.force_login(manager.user)
    monkeypatch.setattr("orders.admin.home.figures", lambda request: 1 / 0)
    answers = [
        strict.get("/admin/auth/user/?password__startswith=a"),
        strict.get(f"{ORDERS}?q=%00"),
        strict.post("/admin/orders/apikey/add/"),
        strict.get("/admin/auth/group/"),
        strict.get("/admin/nothing/"),
        strict.get(f"{DEAD}1/replay/"),
        strict.get("/admin/"),
    ]
    assert [answer.status_code for answer in answers] == [400, 400, 403, 403, 404, 405, 500]
    assert all("orders/frame.css" in answer.text and ">Home</a>" in answer.text for answer in answers)


def test_an_unknown_address_elsewhere_is_a_page_for_a_browser_and_a_problem_for_a_program(db, client):
    assert "We do not know this link" in client.get("/pay/", headers={"Accept": "text/html"}).text
    answer = client.post("/webhooks/stripe/")
    assert (answer.status_code, answer["Content-Type"]) == (404, "application/problem+json")
