"""A web server on a PostgreSQL that the test can stop, with one shop, and a client for it."""

import json
import re
import socket
from contextlib import closing
from http.client import HTTPConnection, HTTPResponse
from urllib.parse import urlencode
from uuid import uuid4

import psycopg

from config.embedded.server import Server
from config.runtime import data
from tests.config.installation import Installation
from tests.orders.cast import ORDER_BODY

SHOP = """
from orders.models import ApiKey, Shop
print(ApiKey.issue(Shop.objects.get_or_create(slug="acme", name="Acme")[0])[1])
"""


def answer(source):
    """Reads a whole answer from a connection or a bare socket."""
    if isinstance(source, socket.socket):
        response = HTTPResponse(source)
        response.begin()
    else:
        response = source.getresponse()
    response.text = response.read().decode()
    response.json = json.loads(response.text) if "json" in response.getheader("Content-Type", "") else None
    return response


class Site(Installation):
    def open(self, **variables):
        data.create(self.data)
        self.database = Server(self.data)
        self.database.start()
        self.env |= {"DATABASE_URL": self.database.url, **variables}
        self.web = self.up("--only=web")
        self.password = re.search("Password: (.*)", self.output)[1]
        self.key = self.new_key()

    def close(self):
        for process in self._started:
            process.terminate()
            process.wait()
        self.database.stop()
        super().close()

    def new_key(self):
        return self.python(SHOP)

    def sql(self):
        return psycopg.connect(self.database.url)

    def connect(self):
        return socket.create_connection(("127.0.0.1", self.port), timeout=40)

    def call(self, path, body=None, headers=(), method=None):
        """A relative path is in the API. A body that is an iterator is sent in chunks."""
        headers = {"Authorization": f"Bearer {self.key}", "Content-Type": "application/json", **dict(headers)}
        with closing(HTTPConnection("127.0.0.1", self.port, timeout=40)) as connection:
            connection.request(
                method or ("GET" if body is None else "POST"),
                path if path.startswith("/") else f"/api/v1/{path}",
                json.dumps(body) if isinstance(body, dict) else body,
                headers,
            )
            return answer(connection)

    def place(self, headers=(), **fields):
        return self.call("orders/", {**ORDER_BODY, "reference": uuid4().hex, **fields}, headers)

    def log_in(self, password, username="admin", forwarded_for=""):
        token = "t" * 32
        form = urlencode({"username": username, "password": password, "csrfmiddlewaretoken": token})
        headers = {"Cookie": f"csrftoken={token}", "Content-Type": "application/x-www-form-urlencoded"}
        return self.call("/admin/login/", form, headers | {"X-Forwarded-For": forwarded_for})

    def log_lines(self):
        return [json.loads(line) for line in self.output.splitlines() if line.startswith("{")]
