"""Each format of payment file, on rows that are laid out as its bank or provider lays them out."""

from datetime import date

import pytest

from orders import files, messages
from orders.models import IncomingMessage, PaymentAttempt, UnmatchedPayment
from tests.orders.cast import place, send
from tests.orders.files.desk import lines, load, order, table, verdicts, workbook

pytestmark = pytest.mark.usefixtures("shop")


def stored(*fields):
    return list(UnmatchedPayment.objects.order_by("row").values_list(*fields or ("amount", "payer", "status")))


CHARGE = {
    "id": "ch_3Example01",
    "Created date (UTC)": "2024-03-01 23:30:00",
    "Amount": "15.00",
    "Amount Refunded": "0.00",
    "Currency": "eur",
    "Captured": "true",
    "Description": "Order 1001",
    "Fee": "0.48",
    "Status": "Paid",
    "Customer Email": "ada@example.com",
}


@pytest.mark.parametrize(
    "change, verdict",
    [
        ({"Status": "Failed"}, "skipped"),
        ({"Status": "Refunded", "Amount Refunded": "15.00"}, "skipped"),
        ({"Status": "requires_payment_method", "id": "", "Captured": ""}, "skipped"),
        ({"Status": "Pending"}, "skipped"),
        ({"Amount Refunded": "15.00"}, "skipped"),
        ({"Captured": "false"}, "skipped"),
        ({"Mode": "Test"}, "skipped"),
        ({"Disputed Amount": "15.00", "Dispute Status": "lost"}, "skipped"),
        ({"Disputed Amount": "15.00", "Dispute Status": "needs_response"}, "unmatched"),
        ({"Amount Refunded": "5.00"}, "unmatched"),
        ({"Description": "", "order_id (metadata)": "1001"}, "unmatched"),
        ({"orderkeep_token (metadata)": "1-ofanotherinstallation"}, "unmatched"),
        ({"Status": "Perhaps"}, "refused"),
    ],
)
def test_of_stripes_payments_only_money_that_the_shop_has_is_booked(change, verdict):
    place(reference="1001")
    assert verdicts(load("payments", table([CHARGE | change]))) == [verdict]
    assert order("1001").paid == 0


def test_a_stripe_payment_is_booked_by_its_token_under_the_id_that_its_webhook_has():
    made = place()
    row = CHARGE | {"PaymentIntent ID": "pi_3Example01", "orderkeep_token (metadata)": made.token}
    (result,) = load("payments", table([row]))
    (payment,) = send(made).payments
    assert (result.format, payment.method, payment.reference) == ("Stripe's payments", "card", "pi_3Example01")
    assert payment.received_at.isoformat() == "2024-03-01T23:30:00+00:00"
    (later,) = load("payments", table([row | {"Status": "Refunded"}]))
    assert later.doubtful and "still counts it" in later.message


def test_a_stripe_payment_that_the_order_has_under_its_other_id_is_recognised(shop):
    made = send(place(), messages.RecordPayment(1500, "card", "pi_3Example01"))
    IncomingMessage.objects.create(shop=shop, order=made, subject="pi_3Example01", alias="ch_3Example01", report={})
    assert verdicts(load("payments", table([CHARGE]))) == ["unchanged"]
    assert stored("status", "shares__kind") == [("assigned", "recorded")]


def test_a_stripe_payment_for_one_of_our_checkouts_is_left_to_its_webhook(shop):
    account = shop.provider_accounts.create(provider="stripe")
    PaymentAttempt.objects.create(account=account, order=place(reference="1001"), kind="checkout", amount=1500)
    assert verdicts(load("payments", table([CHARGE]))) == ["unmatched"]


def test_stripes_balance_history_books_what_the_customer_paid_unless_it_went_back():
    place(reference="1001"), place(reference="1002")
    content = lines(
        "id,Type,Source,Amount,Fee,Net,Currency,Created (UTC),Description,"
        "Customer Facing Amount,Customer Facing Currency",
        "txn_1,charge,ch_Example1,12.90,0.50,12.40,gbp,2024-03-01 10:00,Order 1001,15.00,eur",
        "txn_2,charge,ch_Example2,12.90,0.50,12.40,gbp,2024-03-01 11:00,Order 1002,15.00,eur",
        "txn_3,refund,re_Example2,-4.30,0.00,-4.30,gbp,2024-03-02 11:00,REFUND FOR CHARGE (Order 1002),-5.00,eur",
        "txn_4,payout_failure,po_Example,15.00,0.00,15.00,gbp,2024-03-03 11:00,1002,,",
    )
    assert verdicts(load("payments", content)) == ["done", "unmatched", "skipped", "skipped"]
    assert stored("amount", "currency", "status") == [
        (1500, "EUR", "assigned"),
        (1500, "EUR", "open"),
        (1500, "GBP", "dismissed"),
    ]


def test_paypals_activity_books_the_gross_of_completed_payments():
    for reference in "1001", "1002", "1003":
        place(reference=reference)
    content = lines(
        "Date,Time,TimeZone,Name,Type,Status,Currency,Gross,Fee,Net,Transaction ID,Reference Txn ID,"
        "Invoice Number,Note,Balance Impact",
        "13/03/2024,10:00:00,CET,Ada,Website Payment,Completed,EUR,15.00,-0.70,14.30,1AA111111A,,,Order 1001,Credit",
        "13/03/2024,10:00:00,CET,Bo,Website Payment,Pending,EUR,15.00,-0.70,14.30,2BB222222B,,1002,,Credit",
        "13/03/2024,10:00:00,CET,Bo,Invoice Sent,Paid,EUR,15.00,0.00,15.00,INV2-AAAA,,1002,,Memo",
        "13/03/2024,10:00:00,CET,,General Currency Conversion,Completed,EUR,15.00,0.00,15.00,3CC333333C,,1002,,Credit",
        "13/03/2024,10:00:00,CET,Di,Something New,Completed,EUR,15.00,0.00,15.00,6FF666666F,,1002,,Credit",
        "13/03/2024,10:00:00,CET,Cy,Website Payment,Completed,EUR,15.00,-0.70,14.30,4DD444444D,,1003,,Credit",
        "14/03/2024,10:00:00,CET,Cy,Payment Refund,Completed,EUR,-15.00,0.00,-15.00,5EE555555E,4DD444444D,1003,,Debit",
    )
    results = load("payments", content)
    assert verdicts(results) == ["done", "skipped", "skipped", "skipped", "unmatched", "unmatched", "skipped"]
    assert (order("1001").paid, order("1001").payments[0].method, order("1003").paid) == (1500, "paypal", 0)


def test_a_debit_mark_in_a_column_without_a_heading_stops_the_file_until_it_is_read():
    place(reference="1001")
    content = lines("Buchungstag;Verwendungszweck;Währung;Umsatz;", "01.03.2024;Bestellung 1001;EUR;15,00;S")
    with pytest.raises(files.FileError, match="'S' in the column '#5'"):
        load("payments", content)
    assert verdicts(load("payments", content, columns={"direction": "#5"})) == ["skipped"]


@pytest.mark.parametrize(
    "extra",
    [
        {"": "-"},
        {"": "O"},
        {"Result": "Failed"},
        {"Cleared": "No"},
        {"Voided on": "2024-03-02"},
        {"Payout status": "in_transit"},
    ],
)
def test_a_column_that_may_undo_a_row_stops_an_unknown_file(extra):
    with pytest.raises(files.FileError, match="not read"):
        load("payments", table([{"reference": "1001", "amount": "15", "currency": "EUR"} | extra]))


@pytest.mark.parametrize(
    "extra, verdict",
    [
        ({"Status": "Pending"}, "skipped"),
        ({"Type": "Void"}, "skipped"),
        ({"Type": "Interest"}, "unmatched"),
        ({"Type": "Refund"}, "unmatched"),
        ({"Description": "Thanks", "Details": "DEBIT"}, "unmatched"),
        ({"Description": "Balance brought forward"}, "skipped"),
        ({"Payer": "Total"}, "done"),
        ({"Amount": "-15", "Kind": "DEBIT"}, "skipped"),
        ({"Status": "Booked", "Type": "ACH_CREDIT"}, "done"),
    ],
)
def test_what_a_bank_says_of_a_row_is_read(extra, verdict):
    place(reference="1001")
    assert verdicts(load("payments", table([{"Reference": "1001", "Amount": "15"} | extra]))) == [verdict]


def test_deposits_and_withdrawals_have_their_own_columns_and_a_heading_may_name_the_currency():
    place(reference="1001")
    rows = [["2024-03-01", "Order 1001", None, 15], ["2024-03-01", "Order 1001", 15, None]]
    content = workbook(Sheet=[["Date", "Description", "Withdrawal", "Deposit"], *rows])
    assert verdicts(load("payments", content)) == ["done", "skipped"]
    load("payments", lines("Description,Withdrawals (SGD),Deposits (SGD)", "Gift,,3.00"))
    assert UnmatchedPayment.objects.get(status="open").currency == "SGD"


def test_a_purpose_over_fourteen_columns_is_read_whole():
    place(reference="1001")
    parts = ["Vielen Dank", *[""] * 11, "fuer unsere Bestellung Nr 1", "001"]
    header = ";".join(["Betrag", *(f"VWZ{number}" for number in range(1, 15))])
    assert verdicts(load("payments", lines(header, ";".join(["5,00", *parts])))) == ["done"]
    assert stored("purpose") == [("Vielen Dank fuer unsere Bestellung Nr 1001",)]


def test_a_sparkasse_export_has_its_payer_and_leaves_out_what_is_only_noted():
    content = lines(
        "Auftragskonto;Buchungstag;Buchungstext;Verwendungszweck;Beguenstigter/Zahlungspflichtiger;Betrag;Waehrung;Info",
        "DE01;01.03.24;GUTSCHRIFT;Danke;Ada Example;15,00;EUR;Umsatz gebucht",
        "DE01;02.03.24;GUTSCHRIFT;Danke;Bo Other;15,00;EUR;Umsatz vorgemerkt",
    )
    assert verdicts(load("payments", content)) == ["unmatched", "skipped"]
    assert stored() == [(1500, "Ada Example", "open")]


def camt(*entries, prolog=""):
    space = "urn:iso:std:iso:20022:tech:xsd:camt.053.001.08"
    body = f"<BkToCstmrStmt><Stmt>{''.join(entries)}</Stmt></BkToCstmrStmt>"
    return f'<?xml version="1.0" encoding="UTF-8"?>{prolog}<Document xmlns="{space}">{body}</Document>'


def entry(amount, *transfers, mark="CRDT", status="BOOK", more=""):
    return (
        f'<Ntry><Amt Ccy="EUR">{amount}</Amt><CdtDbtInd>{mark}</CdtDbtInd>{more}<Sts><Cd>{status}</Cd></Sts>'
        f"<BookgDt><Dt>2024-03-01</Dt></BookgDt><NtryDtls>{''.join(transfers)}</NtryDtls></Ntry>"
    )


def transfer(amount, text, payer="Jörg Müller"):
    return (
        f'<TxDtls><Amt Ccy="EUR">{amount}</Amt><RltdPties><Dbtr><Pty><Nm>{payer}</Nm></Pty></Dbtr></RltdPties>'
        f"<RmtInf><Ustrd>{text}</Ustrd></RmtInf></TxDtls>"
    )


def test_camt_is_read_with_its_batches_debits_reversals_and_pending_entries():
    for reference in "1001", "1002", "1003":
        place(reference=reference)
    third = transfer("15.00", "Order 1003")
    content = camt(
        entry("20.000", transfer("15.00", "Order 1001"), transfer("5.00", "Order 1002", "Bo &amp; Co")),
        entry("15.00", third, mark="DBIT"),
        entry("15.00", third, status="PDNG"),
        entry("15.00", third, more="<RvslInd>true</RvslInd>"),
        entry("14.00", third, transfer("1.00", "")),
    )
    assert verdicts(load("payments", content)) == ["done", "done", "skipped", "skipped", "unmatched", "unmatched"]
    assert stored()[:2] == [(1500, "Jörg Müller", "assigned"), (500, "Bo & Co", "assigned")]
    assert [order(reference).paid for reference in ("1001", "1002", "1003")] == [1500, 500, 0]


MT940 = lines(
    ":20:STARTUMS",
    ":25:10020030/1234567",
    ":28C:1/1",
    ":60F:C240229EUR100,00",
    ":61:2403010301CR15,00NTRFNONREF",
    ":86:166?00GUTSCHRIFT?20EREF+NOTPROVIDED?21SVWZ+Vielen Dank Bestellung?22 10",
    "01?31DE02100200300001234567?32Ada Example",
    ":61:2403010301DR15,00NTRFNONREF",
    ":86:Order 1002",
    ":61:2403010301RCR7,00NTRFNONREF",
    ":86:Order 1002",
    ":61:2403010301RDR15,00NTRFNONREF",
    ":86:Order 1002",
    ":61:240302C1,5N541EREF",
    ":86:/EREF/X1/ORDP//NAME/Bo Other/REMI/Order 1002/ISDT/2024-03-02",
    ":62F:C240302EUR109,50",
    "-",
)


def test_mt940_is_read_with_its_structured_texts_and_reversals():
    place(reference="1001"), place(reference="1002")
    assert verdicts(load("payments", MT940)) == ["done", "skipped", "skipped", "unmatched", "done"]
    assert stored() == [(1500, "Ada Example", "assigned"), (1500, "", "open"), (150, "Bo Other", "assigned")]


OFX = (
    "<OFX><BANKMSGSRSV1><STMTTRNRS><STMTRS><CURDEF>EUR</CURDEF><BANKTRANLIST>\n"
    "<STMTTRN><TRNTYPE>CREDIT</TRNTYPE><DTPOSTED>20240301230000.000[-5:EST]</DTPOSTED><TRNAMT>15.00</TRNAMT>"
    "<FITID>A1</FITID><NAME>Jörg &amp; Co</NAME><MEMO><![CDATA[Order 1001 <3]]></MEMO></STMTTRN>\n"
    "<STMTTRN><TRNTYPE>POS</TRNTYPE><DTPOSTED>20240301</DTPOSTED><TRNAMT>-15.00</TRNAMT><FITID>A2</FITID></STMTTRN>\n"
    "<STMTTRN><TRNTYPE>DEP</TRNTYPE><DTPOSTED>20240302</DTPOSTED><TRNAMT>2,50</TRNAMT><FITID>A3</FITID><NAME></NAME>"
    "<CURRENCY><CURRATE>0.9</CURRATE><CURSYM>USD</CURSYM></CURRENCY></STMTTRN>\n"
    "</BANKTRANLIST></STMTRS></STMTTRNRS></BANKMSGSRSV1></OFX>"
)


@pytest.mark.parametrize("version", [1, 2])
def test_ofx_is_read_in_both_versions(version, shop):
    place(reference="1001")
    content = f'<?xml version="1.0"?><?OFX OFXHEADER="200"?>\n{OFX}'.encode()
    if version == 1:
        unclosed = OFX
        for tag in "CURDEF", "TRNTYPE", "DTPOSTED", "TRNAMT", "FITID", "NAME", "MEMO", "CURRATE", "CURSYM":
            unclosed = unclosed.replace(f"</{tag}>", "\r\n")
        content = f"OFXHEADER:100\r\nENCODING:USASCII\r\nCHARSET:1252\r\n\r\n{unclosed}".encode("cp1252")
    assert verdicts(load("payments", content)) == ["done", "skipped", "unmatched"]
    assert stored("amount", "currency", "payer") == [(1500, "EUR", "Jörg & Co"), (250, "USD", "")]
    assert order("1001").payments[0].received_at.astimezone(shop.zone).date() == date(2024, 3, 1)


@pytest.mark.parametrize(
    "content, cause",
    [
        (camt(entry("15", transfer("15", "&a;")), prolog='<!DOCTYPE Document [<!ENTITY a "1001">]>'), "entities"),
        (camt(entry("15", transfer("15", "1001")))[:-20], "not whole"),
        (MT940.partition(":62F:")[0], "cut off"),
        (MT940.replace("2403010301DR", "24xx"), "Line 8"),
        (OFX.removesuffix("</OFX>"), "cut off"),
        (camt(entry("15", transfer("15", "x" * 2**24))), "without a tag"),
        ("<OFX><!--" + f"{'x' * 2**20}\n" * 9, "without a tag"),
        ("<html><table></table></html>", "neither a CAMT nor an OFX"),
    ],
    ids=["entities", "camt", "mt940", "mt940 line", "ofx", "camt text", "ofx comment", "html"],
)
def test_a_broken_statement_changes_nothing(content, cause):
    with pytest.raises(files.FileError, match=cause):
        load("payments", content)
    assert stored() == []
