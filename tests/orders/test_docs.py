"""The manual's examples work."""

import json
import re
from pathlib import Path

from orders.services.configuration import configure

DOCS = Path(__file__).parents[2] / "docs"


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text(), re.DOTALL)


def test_the_shop_file_loads(db):
    assert configure("acme", blocks("shops.md", "toml")[0])[0].payment_window("transfer").days == 14


def test_the_order_and_the_batch_are_taken(api):
    order, batch = map(json.loads, blocks("api.md", "json"))
    created = api.post("orders/", order | {"shipping": 0}).json()
    for command in batch["commands"][:2]:
        command["order"] = created["id"]
    assert [result["status"] for result in api.post("orders/batch/", batch).json()["results"]] == [200, 200, 201, 200]
