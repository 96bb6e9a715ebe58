"""Schemathesis against a server of its own: `make fuzz`. FUZZ_SEED and FUZZ_EXAMPLES vary the run.

The shop has no provider and no worker runs, so nothing that is generated leaves this machine.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

ORDERS = """
from orders.models import Status
from tests.orders import cast
print(*[cast.in_state(state).id for state in Status.values * 2], sep=", ")
cast.set_stock("MUG", 100)
"""
# A random id or version would nearly always be refused before the command runs.
CONFIGURATION = """
[dictionaries.orders]
values = [{ids}]

[dictionaries.versions]
values = ["*"]

[parameters]
"header.If-Match" = {{ dictionary = "versions", probability = 0.9 }}
"path.id" = {{ dictionary = "orders", probability = 0.8 }}
"""
CHECKS = [
    "not_a_server_error",
    "status_code_conformance",
    "content_type_conformance",
    "response_headers_conformance",
    "response_schema_conformance",
    "ignored_auth",
]


def by_id_only(schema):
    """A random reference names no order, so it too would be refused before the command runs."""
    for path, methods in schema["paths"].items():
        for operation in methods.values() if "{id}" in path else ():
            operation["parameters"] = [one for one in operation["parameters"] if one["name"] != "reference"]
            next(one for one in operation["parameters"] if one["name"] == "id")["schema"] = {
                "type": "integer",
                "minimum": 0,
            }
    return schema


@pytest.mark.timeout(3600)
def test_no_request_gets_a_server_error_or_an_answer_outside_the_schema(site):
    (site.folder / "schemathesis.toml").write_text(CONFIGURATION.format(ids=site.python(ORDERS)))
    (site.folder / "schema.json").write_text(json.dumps(by_id_only(site.call("schema/?format=json").json)))
    command = [
        Path(sys.executable).with_name("schemathesis"),
        "run",
        "schema.json",
        f"--url=http://127.0.0.1:{site.port}",
        f"--header=Authorization: Bearer {site.key}",
        f"--checks={','.join(CHECKS)}",
        f"--seed={os.environ.get('FUZZ_SEED', 1)}",
        f"--max-examples={os.environ.get('FUZZ_EXAMPLES', 50)}",
        "--phases=coverage,fuzzing",
        "--suppress-health-check=all",
        "--generation-database=none",
    ]
    assert subprocess.run(command, cwd=site.folder).returncode == 0, site.output
    assert not site.log_lines()
