"""One endpoint at a time, served by `up --only web`."""

from benchmarks import shop, wrk
from benchmarks.harness import case, require
from orders.models import Order

_SCRIPT = """
local sent = 0
function request()
  sent = sent + 1
  local id = tostring(%(first)d + sent %% %(count)d)
  return wrk.format("%(method)s", (("%(path)s"):gsub("{}", id)), headers, (([[%(body)s]]):gsub("{}", sent)))
end
"""
#: Seconds of load. The first run warms the workers.
_RUNS = 2, 3


def _call(url: str, seconds: int, method: str, path: str, ids: list[int], body: str = "") -> tuple[int, float]:
    values = {"method": method, "path": f"/api/v1/{path}", "first": ids[0], "count": len(ids), "body": body}
    return wrk.load(url, seconds, _SCRIPT % values)


@case("baseline", 3)
def http_pay() -> float:
    with wrk.server("--only=web") as (url, _):
        for seconds in _RUNS:
            ids = shop.new_orders(3000 * seconds)
            answered, speed = _call(url, seconds, "POST", "orders/{}/pay/", ids, f'{{"amount": {shop.TOTAL}}}')
    require(shop.count(ids, "PAID") >= answered, True, "that every answer stands for a paid order")
    return speed


@case("baseline", 3)
def http_create() -> float:
    with wrk.server("--only=web") as (url, _):
        for seconds in _RUNS:
            before = Order.objects.count()
            answered, speed = _call(url, seconds, "POST", "orders/", [0], wrk.new_order())
    require(Order.objects.count() - before >= answered, True, "that every answer stands for a new order")
    return speed


def _read(path: str, ids: list[int]) -> float:
    with wrk.server("--only=web") as (url, _):
        return [_call(url, seconds, "GET", path, ids) for seconds in _RUNS][-1][1]


@case("baseline", 4)
def http_get() -> float:
    return _read("orders/{}/", shop.new_orders(10_000))


@case("baseline", 3)
def http_list() -> float:
    return _read("orders/", shop.new_orders(50))


@case()
def http_feed_1000_events() -> float:
    return _read("events/?limit=1000&after={}", list(range(len(shop.new_orders(2000)) - 1000)))
