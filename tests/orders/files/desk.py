"""Loads files that the tests write."""

import csv
import io

import openpyxl

from orders import files
from orders.models import Entry, Order, Shop
from tests.orders.cast import SHOP

HEADER = "reference,currency,sku,quantity,unit_price"


def load(kind, content, *, shop=SHOP, name="upload.csv", dry_run=False, **options):
    stream = io.BytesIO(content.encode() if isinstance(content, str) else content)
    shop, options = Shop.objects.get(slug=shop), files.Options(**options)
    return list(files.load(kind, stream, shop, name=name, options=options, dry_run=dry_run, by="ada"))


def lines(*rows):
    return "\n".join(rows) + "\n"


def table(rows):
    """CSV from dicts, which need not have the same keys."""
    text = io.StringIO()
    writer = csv.DictWriter(text, list({key: None for row in rows for key in row}))
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(stream := io.BytesIO())
    return stream.getvalue()


def verdicts(results):
    return [result.verdict for result in results]


def order(reference, shop=SHOP):
    return Order.objects.get(tenant=shop, key=reference)


def journal(made):
    return list(Entry.objects.filter(order_id=made.id).order_by("number"))


def exported(shop=SHOP):
    return "".join(files.export(Order.objects.filter(tenant=shop)))
