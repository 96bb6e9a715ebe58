import pytest

from orders.channels.shopify.client import VERSION, definitions, document
from tests.orders.channels.shopify import schema
from tests.orders.channels.shopify.standin import graph
from tests.orders.channels.shopify.standin.server import MOST_COST, VERSIONS

OPERATIONS = [name for name in definitions() if not name.endswith("Fragment")]
published = pytest.mark.skipif(not schema.PACKAGE, reason="`make shopify-schema` fetches the schema.")


def test_the_cost_of_a_query_is_that_in_shopifys_manual():
    cost = {
        "query A { shop { id name } }": 1,
        "query B { orders(first: 5) { nodes { id } pageInfo { hasNextPage } } }": 2 + 5,
        "query C { orders(first: 10) { nodes { lineItems(first: 20) { nodes { image { url } } } } } }": 2 + 10 * 43,
        "mutation D { orderClose { order { id } } }": 10,
    }
    assert {text: graph.document(text).cost for text in cost} == cost


def test_no_operation_costs_more_than_one_query_may():
    assert {name: cost for name in OPERATIONS if (cost := graph.document(document(name)).cost) > MOST_COST} == {}


@published
@pytest.mark.parametrize("version", VERSIONS)
def test_every_operation_is_valid_and_uses_nothing_deprecated(version):
    assert VERSION in VERSIONS and len(OPERATIONS) > 20
    for name in OPERATIONS:
        schema.check_document(version, document(name))


@published
@pytest.mark.parametrize(
    ("operation", "variables", "data"),
    [
        ("OrderVersion", {"id": 1}, {"order": None}),
        ("OrderVersion", {"id": "gid://shopify/Order/1"}, {"order": {"updatedAt": None}}),
        ("OrderVersion", {"id": "gid://shopify/Order/1"}, {"order": {"updatedAt": "today"}}),
        ("OrderCount", {"query": ""}, {"ordersCount": {"count": "3"}}),
        ("Subscribe", {"topic": "ORDERS_MADE", "uri": ""}, {"webhookSubscriptionCreate": None}),
        ("SetStock", {"key": "k", "input": {"name": "available", "quantities": []}}, {"inventorySetQuantities": None}),
    ],
)
def test_a_variable_or_an_answer_of_the_wrong_type_fails_the_check(operation, variables, data):
    with pytest.raises(AssertionError):
        schema.check_exchange(VERSION, document(operation), variables, {"data": data})
