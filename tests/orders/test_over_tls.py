"""Mail and webhooks as they leave in production: over TLS, to local servers with certificates of a throwaway CA."""

import email
import email.policy
import ssl
from contextlib import ExitStack
from urllib.parse import quote

import pytest
import trustme
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult
from django.test import Client
from standardwebhooks import Webhook

from actors.models import OutboxJob
from actors.testing import drain
from config.runtime.environment import Environment
from orders.models import SentMail, WebhookAttempt
from orders.webhooks import transport
from tests.orders.admin.staff import hire
from tests.orders.cast import paid, place
from tests.orders.test_mail import MailServer
from tests.orders.test_webhooks import Receiver
from trials.rig.processes import spare_port

PASSWORD = "p@ss/w:rd+#1"


@pytest.fixture
def certificates(monkeypatch, tmp_path):
    """For a server: one that is good for localhost, one for another name, and one from a CA that is not trusted."""
    trusted, contexts = trustme.CA(), {}
    trusted.cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    issued = {
        "good": (trusted, "localhost"),
        "misnamed": (trusted, "a.example"),
        "unknown": (trustme.CA(), "localhost"),
    }
    for kind, (issuer, name) in issued.items():
        contexts[kind] = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        issuer.issue_cert(name).configure_cert(contexts[kind])
    transport._certificates.cache_clear()
    yield contexts
    transport._certificates.cache_clear()


@pytest.fixture
def smtp(shop, certificates, settings, monkeypatch):
    """Starts a server that takes mail only after a login over TLS, and names it as an operator would."""

    def start(scheme, certificate="good", password=PASSWORD):
        server, port = MailServer(), spare_port()
        server.logins = []

        def check(smtp, session, envelope, mechanism, given):
            server.logins.append(given.login)
            return AuthResult(success=(given.login, given.password) == (b"acme", PASSWORD.encode()), handled=False)

        # aiosmtpd knows only of the TLS that STARTTLS began.
        tls = {"tls_context": certificates[certificate], "require_starttls": True}
        if scheme == "smtp+ssl":
            tls = {"ssl_context": certificates[certificate], "auth_require_tls": False}
        controller = Controller(server, "127.0.0.1", port, authenticator=check, auth_required=True, **tls)
        controller.start()
        running.callback(controller.stop)
        monkeypatch.setenv("EMAIL_URL", f"{scheme}://acme:{quote(password, safe='')}@localhost:{port}")
        for name, value in Environment().email_url("EMAIL_URL").items():
            setattr(settings, name, value)
        return server

    with ExitStack() as running:
        yield start


@pytest.mark.filterwarnings("ignore:Requiring AUTH while not requiring TLS")
@pytest.mark.parametrize("scheme", ["smtp+tls", "smtp+ssl"])
def test_mail_goes_through_a_server_with_tls_and_a_password(smtp, shop, scheme):
    server, sam = smtp(scheme), hire("support", shop, name="sam", password=PASSWORD)
    sam.email = "sam@acme.example"
    sam.save()
    paid(name="Zoë")
    Client().post("/admin/password_reset/", {"email": sam.email})
    drain()
    mails = [email.message_from_bytes(mail, policy=email.policy.default) for mail in server.received]
    texts = {mail["To"]: mail.get_content() for mail in mails}
    assert "Hello Zoë" in texts["ada@example.com"] and "/admin/password_reset/new/?" in texts[sam.email]
    assert (server.logins, SentMail.objects.count()) == ([b"acme"] * 2, 1)


def test_with_a_wrong_password_the_mail_waits_and_goes_once_that_is_mended(smtp, settings):
    server = smtp("smtp+tls", password="mistyped")
    paid()
    drain()
    job = OutboxJob.objects.get()
    assert (server.received, "535" in job.error, "mistyped" in job.error) == ([], True, False)
    settings.EMAIL_HOST_PASSWORD = PASSWORD
    OutboxJob.try_now([job.stream])
    drain()
    assert len(server.received) == 1


@pytest.mark.parametrize("certificate", ["misnamed", "unknown"])
def test_a_mail_server_with_a_bad_certificate_gets_neither_password_nor_mail(smtp, certificate):
    server = smtp("smtp+tls", certificate)
    paid()
    drain()
    assert (server.logins, server.received) == ([], [])
    assert "CERTIFICATE_VERIFY_FAILED" in OutboxJob.objects.get().error


@pytest.fixture(params=["by name", "at the address that was checked"])
def https(request, shop, certificates, settings, monkeypatch):
    """By default a webhook connects to the address that passed the check, and the certificate must fit the name."""
    settings.WEBHOOKS_ALLOW_PRIVATE = request.param == "by name"
    monkeypatch.setattr(transport, "filter_host", lambda *where, **rules: "127.0.0.1")

    def start(certificate):
        receiver = Receiver(certificates[certificate])
        running.callback(receiver.server_close)
        running.callback(receiver.shutdown)
        receiver.endpoint = shop.webhook_endpoints.create(url=f"https://localhost:{receiver.server_port}/hook")
        return receiver

    with ExitStack() as running:
        yield start


def test_webhooks_reach_an_https_receiver_signed_and_in_order(https):
    receiver = https("good")
    paid()
    drain()
    verified = [Webhook(receiver.endpoint.secret).verify(body, headers) for headers, body in receiver.requests]
    assert [event["type"] for event in verified] == ["order.created", "order.paid"]
    assert receiver.requests[0][0]["Host"] == f"localhost:{receiver.server_port}"


def test_a_receiver_with_a_bad_certificate_gets_nothing_and_the_log_says_why(https):
    receivers = [https("misnamed"), https("unknown")]
    place()
    drain()
    assert [receiver.requests for receiver in receivers] == [[], []]
    assert ["CERTIFICATE_VERIFY_FAILED" in attempt.error for attempt in WebhookAttempt.objects.all()] == [True, True]
