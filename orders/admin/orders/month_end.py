"""Month end: a period's figures, the orders behind each, and both as CSV."""

from collections.abc import Callable, Iterator
from datetime import date
from typing import Any

from dateutil.relativedelta import relativedelta
from django import forms
from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponseBase, StreamingHttpResponse
from django.utils import timezone

from orders import money
from orders.admin.access import require, shops_of
from orders.admin.commands.fields import ShopField, ShopsForm
from orders.admin.orders import month_end_tables as tables
from orders.admin.orders.selection import Day
from orders.admin.pages import page
from orders.files.formats import month_end as files
from orders.month_end import figures
from orders.month_end.figures import Figure
from orders.month_end.period import Period
from orders.services.queries import each_order, heading

PAGE = 100


class PeriodForm(ShopsForm):
    """Without any days it shows last month. A day that is left blank leaves that end open."""

    shop = ShopField()
    since = Day(label="From", required=False)
    until = Day(label="To", required=False)

    period: Period

    def __init__(self, request: HttpRequest) -> None:
        require(request, "orders.view_order", "orders.export_order")
        shops = shops_of(request)
        if (shop := shops.get(request.GET.get("shop") or next(iter(shops), ""))) is None:
            raise Http404
        timezone.activate(shop.zone)
        self.chosen, self.usual = shop, _usual_periods(timezone.localdate())
        given = {name: request.GET[name] for name in ("since", "until") if name in request.GET}
        first, last = self.usual["Last month"]
        super().__init__({"shop": shop.slug, **(given or {"since": first, "until": last})}, shops=shops)

    def clean(self) -> None:
        try:
            self.period = Period(self.chosen, self.cleaned_data.get("since"), self.cleaned_data.get("until"))
        except ValueError as error:
            raise forms.ValidationError(str(error)) from None


def _usual_periods(today: date) -> dict[str, tuple[date, date]]:
    periods = {}
    for unit, months in ("month", 1), ("quarter", 3), ("year", 12):
        began = date(today.year, today.month - (today.month - 1) % months, 1)
        periods[f"Last {unit}"] = began - relativedelta(months=months), began - relativedelta(days=1)
        periods[f"This {unit}"] = began, today
    return periods


def _overview(request: HttpRequest, form: PeriodForm, **context: Any) -> HttpResponseBase:
    """With the form's errors, if it has any."""
    links = {label: tables.query(Period(form.chosen, *days)) for label, days in form.usual.items()}
    # In January, this month is also this quarter and this year.
    context["current"] = next((label for label, link in links.items() if link == context.get("query")), None)
    return page(
        request, "month_end", "Month end", status=400 if form.errors else 200, form=form, links=links, **context
    )


def overview(request: HttpRequest) -> HttpResponseBase:
    if not (form := PeriodForm(request)).is_valid():
        return _overview(request, form)
    period = form.period
    return _overview(request, form, period=period, query=tables.query(period), sheets=tables.sheets(period))


def orders_behind(request: HttpRequest, currency: str, figure: str) -> HttpResponseBase:
    if not (form := PeriodForm(request)).is_valid():
        return _overview(request, form)
    period, chosen = form.period, _figure(request, currency, figure)
    number = _page_number(request)
    found = figures.shares(period, chosen, (number - 1) * PAGE, PAGE)
    if number > 1 and not found.orders:
        raise Http404
    return page(
        request,
        "month_end_orders",
        tables.title(chosen),
        period=period,
        query=tables.query(period),
        currency=currency,
        taxed=figure in (figures.TURNOVER, *figures.PARTS[figures.TURNOVER]),
        rows=[(heading(order), found.by_order[order.id]) for order in each_order(found.by_order)],
        found=found,
        here=Paginator(range(found.orders), PAGE).page(number),
    )


def _figure(request: HttpRequest, currency: str, name: str) -> Figure:
    ages = {None: None} | {str(age): age for age in range(len(figures.AGES))}
    given = request.GET.get
    if currency not in money.currencies() or name not in tables.LABELS or given("age") not in ages:
        raise Http404
    if name in figures.BALANCES:
        return Figure(currency, name, age=ages[given("age")])
    return Figure(currency, name, given("country"), given("tax_rate"), given("method"))


def _page_number(request: HttpRequest) -> int:
    try:
        return int(forms.IntegerField(min_value=1, max_value=10**9).clean(request.GET.get("p", 1)))
    except forms.ValidationError:
        raise Http404 from None


def export_journal(request: HttpRequest) -> HttpResponseBase:
    return _download(request, "journal", files.journal)


def export_summary(request: HttpRequest) -> HttpResponseBase:
    return _download(request, "summary", files.summary)


def _download(request: HttpRequest, name: str, write: Callable[..., Iterator[str]]) -> HttpResponseBase:
    if not (form := PeriodForm(request)).is_valid():
        return _overview(request, form)
    period = form.period
    file = f"{name}-{period.shop.slug}-{period.first or 'start'}-to-{period.closing_day}.csv"
    headers = {"Content-Disposition": f'attachment; filename="{file}"'}
    return StreamingHttpResponse(write(period, bom=True), "text/csv; charset=utf-8", headers=headers)
