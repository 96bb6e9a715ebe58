"""What banks and providers say of a row. Sets hold whole cells as `simplified` leaves them. Patterns search text."""

import re

from orders.files.parsing.doubts import UNDONE

DEBITS = frozenset(
    [
        *["debit", "dbit", "dr", "db", "d", "out", "outflow", "outgoing", "withdrawal", "expense", "sent"],
        *["soll", "s", "ausgang", "belastung", "af", "debet", "debito", "addebito", "cargo"],
    ]
)
CREDITS = frozenset(
    [
        *["credit", "crdt", "cr", "c", "in", "inflow", "incoming", "deposit", "income", "received"],
        *["haben", "h", "eingang", "gutschrift", "bij", "credito", "accredito", "abono"],
    ]
)
SETTLED = frozenset(
    [
        *["paid", "succeeded", "success", "successful", "completed", "complete", "booked", "book", "posted"],
        *["cleared", "settled", "captured", "processed", "executed", "received", "collected", "remitted"],
        *["reconciled", "ok", "gebucht", "umsatzgebucht", "abgeschlossen", "bezahlt", "ausgefuhrt", "termine"],
        *["approved", "confirmed", "completado", "pagado", "completato", "eseguito", "voltooid"],
    ]
)
PARTLY_UNDONE = frozenset(
    ["partiallyrefunded", "partialrefund", "teilweisezuruckgezahlt", "disputed", "held", "onhold", "einbehalten"]
)
#: The money has not come, or has gone again.
UNSETTLED = UNDONE | {
    *["pdng", "futr", "info", "processing", "scheduled", "authorised", "authorized", "uncaptured", "incomplete"],
    *["unpaid", "blocked", "reverted", "returned", "bounced", "removed", "unclaimed", "uncleared", "chargeback"],
    *["refused", "entfernt"],
    *["requirespaymentmethod", "requiresconfirmation", "requiresaction", "requirescapture", "disputelost"],
    *["vorgemerkt", "umsatzvorgemerkt", "offen", "abgelehnt", "zuruckgezahlt", "ruckgangiggemacht", "enattente"],
    *["echoue", "refuse", "pendiente", "fallido", "rechazado", "devuelto", "insospeso", "rifiutato", "mislukt"],
}
NO = frozenset(["false", "falsch", "no", "n", "nein", "non", "0"])
#: What banks write where they have no id.
NO_ID = frozenset(["", "notprovided", "nonref", "na", "none", "0"])

#: As a debit it takes a payment back. As a credit it is the shop's own money coming home.
REVERSAL = re.compile(
    r"refund|revers|\breturn|\bretour|chargeback|dispute|_failure|storno|stornier|erstattung"
    r"|rue?ck(?:zahlung|buchung|lastschrift|u?e?berweisung|gabe)"
)
#: A type of row that is seldom a customer's payment, in a file that may list its debits without a sign.
ODD_TYPE = re.compile(
    r"\b(?:payout|interest|int|div|dividend|fees?|srvchg|atm|exchange|conversion|cashback|purchase|adjustment"
    r"|withdrawal|debit|dd|deb|correction|batch|card statement|zins\w*|abschluss|entgelt|gebuhr\w*|auszahlung"
    r"|umbuchung|\w*lastschrift|kartenzahlung|sammler)\b"
)
#: Free text is the payer's own, so only the bank's set phrases count there.
ODD_TEXT = re.compile(
    r"\b(?:payout|^stripe|auszahlung|reversal|refund|chargeback|storno|retoure|returned (?:payment|item|cheque|check)"
    r"|nsf|interest (?:paid|payment|earned)|(?:steuer)?erstattung|rue?ck(?:buchung|lastschrift|u?e?berweisung))\b"
)
#: A line that gives a balance or a sum in the column of the amounts.
BALANCE = re.compile(
    r"(?:(?:opening|closing|starting|beginning|ending|previous|new|available|ledger)balance(?:asof\d+)?"
    r"|(?:balance)?(?:brought|carried)forward|(?:sub)?total(?:credits)?|(?:anfangs|end|schluss|tages)saldo"
    r"|(?:alter|neuer)?kontostand)"
)
