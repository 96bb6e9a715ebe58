"""The payment files that are tables: Stripe's and PayPal's reports, and what banks and couriers export."""

import re
from dataclasses import dataclass, replace
from typing import Literal

from orders.files.formats.statements import words
from orders.files.parsing.cells import plain, simplified
from orders.files.parsing.doubts import CURRENCY, TRIAL, UNDONE, Doubts, Hint, Test
from orders.files.parsing.layout import ORDER_HEADINGS, TRACKING_HEADINGS, Holds, Layout
from orders.files.parsing.sources import Cell
from orders.models.record import TOKEN_KEY


@dataclass(frozen=True, eq=False)
class StatementLayout(Layout):
    #: What its payments are booked as, unless the person who loads it names another method than a transfer.
    method: str = ""
    #: Whether an id stands for one payment for good, for one among those of its day and amount, or for nothing.
    ids: Literal["unique", "daily", "loose"] = "daily"
    #: If the format has a fixed list of types: those of customers' payments, and those that are surely something else.
    payments: re.Pattern[str] | None = None
    others: re.Pattern[str] | None = None
    #: The types of rows that only note something, and move no money.
    memos: re.Pattern[str] | None = None


class _BankDoubts(Doubts):
    def _test_for(self, heading: Cell) -> Test:
        """Also a "no" under a heading such as Cleared and, under none, a sign or a letter that may mark a debit."""
        is_telling = super()._test_for(heading)
        if simplified(heading).removeprefix("is") in words.SETTLED:
            return lambda cell: is_telling(cell) or simplified(cell) in words.NO
        if not re.fullmatch(r"#\d+|\W*", plain(heading)):
            return lambda cell: is_telling(cell) or plain(cell) == "+"
        mark = re.compile(r"[-\u2212]|[^\W\d]{1,2}").fullmatch
        return lambda cell: is_telling(cell) or (bool(mark(plain(cell))) and simplified(cell) not in words.CREDITS)


def _in_any_currency(*headings: str) -> list[str]:
    codes = "EUR USD GBP CHF CAD AUD NZD SEK NOK DKK PLN CZK HUF RON JPY SGD HKD INR ZAR BRL MXN"
    return [f"{heading} {code}" for code in codes.split() for heading in headings]


FIELDS = {
    **dict.fromkeys(["reference", "tracking_number", "transaction_id"], Holds.IDENTIFIER),
    **dict.fromkeys(["purpose", "payer", "currency", "direction", "type", "status"], Holds.TEXT),
    **dict.fromkeys(["amount", "debit", "refunded"], Holds.MONEY),
    "date": Holds.TIME,
}

_HEADINGS = {
    "reference": [*ORDER_HEADINGS, "reference", "payment reference", "ref"],
    "tracking_number": TRACKING_HEADINGS,
    "transaction_id": [
        "transaction id",
        "transaction number",
        "payment id",
        "bank reference",
        "id",
        "TransferWise ID",
        "N° de transaction",
    ],
    "purpose": [
        *["purpose", "remittance information", "description", "transaction description", "details", "narrative"],
        *["memo", "message", "text", "Verwendungszweck", "Vorgang/Verwendungszweck", "VWZ1", "Verwendungszweck 1"],
        *["Verwendungszweckzeile 1", "description 1", "particulars", "narration", "transaction details", "remarks"],
        *["notes", "message for payee", "Mitteilung", "Zahlungsreferenz", "Buchungstext", "Kundenreferenz", "libellé"],
        *["Omschrijving", "Omschrijving 1", "Mededelingen", "Vrije mededeling", "communication", "concepto", "causale"],
        *["label", "reason", "desc", "original description", "additional description", "posting text"],
    ],
    "payer": [
        *["payer", "payer name", "counterparty name", "Auftraggeber", "Beguenstigter/Zahlungspflichtiger"],
        *["Begünstigter/Zahlungspflichtiger", "Auftraggeber/Empfänger", "Auftraggeber/Begünstigter"],
        *["Begünstigter/Auftraggeber", "Empfänger/Zahlungspflichtiger", "Zahlungspflichtige*r", "Zahlungspflichtiger"],
        *["Name Zahlungsbeteiligter", "Naam tegenpartij", "counterparty", "name", "partner name", "sender", "payee"],
        *["customer name", "customer", "Empfänger", "Naam/Omschrijving", "Naam"],
    ],
    "currency": [
        "currency",
        "ccy",
        "currency code",
        "payment currency",
        "account currency",
        "Währung",
        "Waehrung",
        "Munt",
        "devise",
        "Monn.",
        "moneda",
        "divisa",
    ],
    "direction": [
        *["direction", "debit/credit", "credit/debit", "dr/cr", "cr/dr", "d/c", "c/d", "credit debit indicator"],
        *["sign", "Soll/Haben", "S/H", "Soll/Haben-Kennzeichen", "Af Bij"],
    ],
    "type": ["type", "transaction type", "Umsatzart", "Umsatztyp", "Transaktionstyp", "Vorgang", "Buchungstext"],
    "status": ["status", "transaction status", "payment status", "Buchungsstatus", "statut", "estado", "stato"],
    "amount": [
        *["amount", "credit", "credit amount", "paid in", "money in", "cod amount", "Betrag", "Haben", "deposit"],
        *["deposits", "deposit amount", "deposit amt", "credits", "transaction amount", "inflow", "Umsatz"],
        *["Gutschrift", "Eingang", "Bedrag", "montant", "importe", "importo"],
        *_in_any_currency("amount", "credit", "deposits", "paid in", "money in", "Betrag", "Gutschrift", "Bedrag"),
    ],
    "debit": [
        *["debit", "debit amount", "paid out", "money out", "Soll", "withdrawal", "withdrawals", "withdrawal amount"],
        *["withdrawal amt", "debits", "outflow", "Belastung", "Lastschrift", "Ausgang", "debet"],
        *_in_any_currency("debit", "withdrawals", "paid out", "money out", "Belastung"),
    ],
    "refunded": ["amount refunded", "refunded amount", "refund amount"],
    "date": [
        *["date", "booking date", "transaction date", "received at", "paid at", "value date", "Buchungstag"],
        *["posting date", "posted date", "post date", "date processed", "completed date", "created", "Buchungsdatum"],
        *[
            "created (UTC)",
            "created date (UTC)",
            "Buchung",
            "Datum",
            "date opération",
            "date de valeur",
            "fecha",
            "data",
        ],
    ],
}

BANK = StatementLayout(
    FIELDS,
    [("amount",), ("reference", "purpose", "tracking_number")],
    _HEADINGS,
    doubts=_BankDoubts(
        "status",
        words=UNDONE | {"debit", "withdrawal", "disputed", "chargeback", "returned", "retour", "bounced"},
        marks={*words.DEBITS, *words.UNSETTLED, *words.PARTLY_UNDONE, "payout", "interest", "fee"} - {"info", "sent"},
        harmless=words.SETTLED,
        hints=[
            CURRENCY,
            TRIAL,
            Hint("", r"\b(?:note|comment|remark)s?\b", lambda cell: bool(words.ODD_TEXT.search(plain(cell).lower()))),
        ],
    ),
    constants={"status": words.SETTLED, "direction": words.CREDITS},
)
SPARKASSE = replace(
    BANK,
    name="a Sparkasse statement",
    known_by=["Auftragskonto", "Buchungstag", "Info"],
    headings=_HEADINGS | {"status": ["Info"]},
)
REVOLUT = replace(
    BANK,
    name="a Revolut statement",
    known_by=["Started Date", "Completed Date", "State"],
    headings=_HEADINGS | {"status": ["State"]},
)
REVOLUT_BUSINESS = replace(
    REVOLUT,
    known_by=["Date started (UTC)", "Date completed (UTC)"],
    headings=_HEADINGS | {"status": ["State"], "date": ["Date completed (UTC)"], "payer": ["Sender name", "Payer"]},
)

#: `other_id` is a second id of the same payment, and `related` that of the payment which a refund takes back.
#: An `invoice` may have the provider's own number, so it counts only as text.
_PROVIDER_FIELDS = {
    **FIELDS,
    **dict.fromkeys(["other_id", "related", "invoice"], Holds.IDENTIFIER),
    **dict.fromkeys(["email", "token", "captured", "mode", "dispute", "paid_currency"], Holds.TEXT),
    **dict.fromkeys(["paid_amount", "disputed"], Holds.MONEY),
}
# No metadata but our token is read: other systems put their own numbers under names such as `order_id`.
_STRIPE = {
    "reference": ["reference", "order", "order number", "order reference"],
    "invoice": [],
    "other_id": ["PaymentIntent ID"],
    "purpose": ["Description", "Client Reference ID"],
    "payer": ["Card Name", "Customer Name", "Customer Description"],
    "email": ["Customer Email"],
    "token": [f"{TOKEN_KEY} (metadata)", f"payment_metadata[{TOKEN_KEY}]"],
    "date": ["Created date (UTC)", "Created (UTC)", "Created"],
}
STRIPE_PAYMENTS = StatementLayout(
    _PROVIDER_FIELDS,
    [("amount",), ("status",), ("currency",)],
    {
        **_STRIPE,
        "transaction_id": ["id"],
        "type": [],
        "refunded": ["Amount Refunded"],
        "disputed": ["Disputed Amount"],
        "dispute": ["Dispute Status"],
    },
    name="Stripe's payments",
    known_by=["id", "Amount", "Amount Refunded"],
    method="card",
    ids="unique",
)
STRIPE_BALANCE = StatementLayout(
    _PROVIDER_FIELDS,
    [("amount",), ("type",), ("currency",)],
    {
        **_STRIPE,
        "transaction_id": ["charge_id", "source_id", "Source", "balance_transaction_id", "id"],
        "amount": ["gross", "Amount"],
        "paid_amount": ["Customer Facing Amount"],
        "paid_currency": ["Customer Facing Currency"],
        "type": ["reporting_category", "Type"],
        "status": [],  # It says only whether the money can be paid out yet.
    },
    name="Stripe's balance history",
    known_by=["Type", "Source", "Fee", "Net"],
    method="card",
    ids="unique",
    payments=re.compile(r"^(?:charge|payment)$"),
    others=re.compile(r"payout|transfer|top ?up|fee|adjustment|reserve|refund|dispute|advance|financing|contribution"),
)
STRIPE_ITEMIZED = replace(STRIPE_BALANCE, name="Stripe's itemized balance report", known_by=["reporting_category"])

PAYPAL = StatementLayout(
    _PROVIDER_FIELDS,
    [("amount",), ("type",)],
    {
        "reference": [],
        "transaction_id": ["Transaction ID", "Transaktionscode"],
        "related": ["Reference Txn ID", "Zugehöriger Transaktionscode"],
        "invoice": ["Invoice Number", "Invoice ID", "Rechnungsnummer"],
        "purpose": [
            *["Custom Number", "Subject", "Note", "Item Title"],
            *["Zollnummer", "Betreff", "Hinweis", "Artikelbezeichnung"],
        ],
        "payer": ["Name"],
        "email": ["From Email Address", "Absender E-Mail-Adresse"],
        "currency": ["Currency", "Währung"],
        "direction": ["Balance Impact", "Auswirkung auf Guthaben"],
        "type": ["Type", "Typ", "Description", "Beschreibung"],
        "amount": ["Gross", "Brutto", "Amount", "Betrag"],
        "date": ["Date", "Datum"],
    },
    name="PayPal's activity",
    known_by=["Date", "Time", "Time Zone", "Name"],
    method="paypal",
    ids="unique",
    payments=re.compile(r"^(?!mass|non reference|sammel).*(?:payment|zahlung)"),
    others=re.compile(
        r"deposit|withdrawal|conversion|\bhold\b|release|add funds|charge from|cash ?back|bonus|\bfee\b|refund|reversal"
        r"|bankgutschrift|einzahlung|abbuchung|umrechnung|einbehalt|freigabe|ruckzahlung|ruckbuchung"
    ),
    memos=re.compile(
        r"cart item|invoice (?:sent|item)|request|^(?:general |re)?authori[sz]ation|warenkorb|autorisierung"
    ),
)
PAYPAL_GERMAN = replace(PAYPAL, known_by=["Datum", "Uhrzeit", "Zeitzone", "Name"])

LAYOUTS = (
    STRIPE_PAYMENTS,
    STRIPE_ITEMIZED,
    STRIPE_BALANCE,
    PAYPAL,
    PAYPAL_GERMAN,
    SPARKASSE,
    REVOLUT,
    REVOLUT_BUSINESS,
    BANK,
)
