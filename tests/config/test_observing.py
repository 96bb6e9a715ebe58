"""What an operator sees of a web server and a worker that run as separate processes."""

import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

from prometheus_client.parser import text_string_to_metric_families

from tests.config.installation import wait_for

ENVIRONMENT = {
    "ORDERKEEP_WEB_WORKERS": "2",
    "ORDERKEEP_LOG_LEVEL": "INFO",
    "ORDERKEEP_METRICS_TOKEN": "for-prometheus",
    "ORDERKEEP_WEBHOOKS_ALLOW_PRIVATE": "1",
    "ORDERKEEP_PUBLIC_URL": "https://localhost",
}
ELSEWHERE = """
from orders import messages, models
from tests.orders import cast
models.WebhookEndpoint.objects.create(shop_id="acme", url="http://127.0.0.1:{port}/?token=hunter2")
cast.place().self_ref.tell(messages.Accept())
"""


def commands(site, name):
    response = site.call("/metrics", headers={"Authorization": "Bearer for-prometheus", "X-Forwarded-Proto": "https"})
    samples = (sample for family in text_string_to_metric_families(response.text) for sample in family.samples)
    return {sample.labels["outcome"]: sample.value for sample in samples if sample.labels.get("command") == name}


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.request_ids.append(self.headers["X-Request-ID"])
        self.send_response(204)
        self.end_headers()


def test_one_id_and_one_count_span_all_processes_and_the_log_holds_nothing_personal(site):
    with HTTPServer(("127.0.0.1", 0), Receiver) as receiver:
        receiver.request_ids = []
        threading.Thread(target=receiver.serve_forever, daemon=True).start()
        site.python(ELSEWHERE.format(port=receiver.server_port))
        site.start("up", "--only=worker")
        order = site.place(email="ada@example.com", name="Ada Example").json["id"]
        pay = f"orders/{order}/pay/", {"amount": 1500}
        site.call(*pay, {"X-Request-ID": "from-the-proxy", "Idempotency-Key": "k"})
        site.call(*pay, {"Idempotency-Key": "k"})
        assert [site.call(*pay).status for _ in range(10)] == [409] * 10
        site.call("orders/?q=ada@example.com")
        site.call("/pay/hunter2/status/")
        wait_for(lambda: "from-the-proxy" in receiver.request_ids)
        receiver.shutdown()

    def story():
        return [line["message"] for line in site.log_lines() if line.get("request_id") == "from-the-proxy"]

    wait_for(lambda: len(story()) == 3)
    assert {message.split()[-1] for message in story()} == {f"/api/v1/{pay[0]}", "mail", "webhook"}
    assert any("X-Request-ID: from-the-proxy" in mail.read_text() for mail in site.data.glob("mail/*"))
    assert not [word for word in ("ada@", "Ada Example", "hunter2", site.key) if word in site.output]

    wait_for(lambda: commands(site, "pay") == {"OK": 1, "REPLAYED": 1, "ILLEGAL_TRANSITION": 10})
    wait_for(lambda: commands(site, "accept") == {"OK": 1})
    assert commands(site, "create") == {"OK": 2}


def test_an_api_key_does_not_open_the_metrics(site):
    assert site.call("/metrics").status == 401


def test_api_answers_have_the_security_headers_and_a_request_id_of_our_own_making(site):
    for path in "orders/", "nothing/":
        headers = site.call(path, headers={"X-Request-ID": "ada@example.com", "X-Forwarded-Proto": "https"}).headers
        assert (headers["X-Content-Type-Options"], headers["X-Frame-Options"]) == ("nosniff", "DENY")
        assert headers["Cache-Control"] == "no-store"
        assert headers["Strict-Transport-Security"] == "max-age=31536000"
        assert int(headers["X-Request-ID"], 16)


def test_pages_move_to_https_and_probes_and_the_api_do_not(site):
    assert site.call("/admin/login/").getheader("Location").startswith("https://")
    assert site.call("/admin/login/", headers={"X-Forwarded-Proto": "https"}).status == 200
    assert site.call("/readyz").status == site.call("orders/").status == 200


def test_a_stopping_server_saves_its_counts_and_a_killed_one_leaves_no_worker(site):
    order = site.place().json["id"]
    assert site.call(f"orders/{order}/hold/", {"reason": "Check"}).status == 200
    site.web.terminate()
    assert site.web.wait() == 0
    site.web = site.up("--only=web")
    assert commands(site, "hold") == {"OK": 1}
    site.web.kill()
    wait_for(lambda: not site.processes("--only=web"))
    site.web = site.up("--only=web")
