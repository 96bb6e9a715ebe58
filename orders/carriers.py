"""Where a customer can follow a parcel. A carrier is free text, and one that is not listed here gets no link."""

import re
from urllib.parse import quote

from orders.text import fold

#: By how the carrier's name begins, and then by the country that the parcel goes to. "" is for any other.
_PAGES: dict[str, dict[str, str]] = {
    "australiapost": {"": "https://auspost.com.au/mypost/track/#/details/{}"},
    "canadapost": {"": "https://www.canadapost-postescanada.ca/track-reperage/en#/details/{}"},
    "chronopost": {"": "https://www.chronopost.fr/tracking-no-cms/suivi-page?listeNumerosLT={}"},
    "colissimo": {"": "https://www.laposte.fr/outils/suivre-vos-envois?code={}"},
    "dhl": {
        "DE": "https://www.dhl.de/de/privatkunden/pakete-empfangen/verfolgen.html?piececode={}",
        "": "https://www.dhl.com/global-en/home/tracking.html?tracking-id={}",
    },
    "dpd": {
        "DE": "https://my.dpd.de/redirect.aspx?action=12&parcelno={}",
        "FR": "https://www.dpd.fr/trace/{}",
        "GB": "https://track.dpd.co.uk/parcels/{}",
    },
    "evri": {"": "https://www.evri.com/track/parcel/{}"},
    "fedex": {"": "https://www.fedex.com/fedextrack/?trknbr={}"},
    "gls": {"DE": "https://www.gls-pakete.de/sendungsverfolgung?match={}"},
    "hermes": {
        "DE": "https://www.myhermes.de/empfangen/sendungsverfolgung/sendungsinformation/#{}",
        "GB": "https://www.evri.com/track/parcel/{}",
    },
    "postnl": {"": "https://jouw.postnl.nl/track-and-trace/{}"},
    "royalmail": {"": "https://www.royalmail.com/track-your-item#/tracking-results/{}"},
    "ups": {"": "https://www.ups.com/track?tracknum={}"},
    "usps": {"": "https://tools.usps.com/go/TrackConfirmAction?tLabels={}"},
}


def tracking_url(carrier: str, tracking_number: str, country: str) -> str:
    # Whole words only, so that "UPS Ground" and "DHLExpress" are found and "Upstate Couriers" is not.
    words = re.findall(r"[a-z0-9]+", fold(re.sub(r"(?<=[A-Z])(?=[A-Z][a-z])|(?<=[a-z])(?=[A-Z])", " ", carrier)))
    names = ("".join(words[:count]) for count in (1, 2))
    pages = next((_PAGES[name] for name in names if name in _PAGES), {})
    page, number = pages.get(country) or pages.get("", ""), "".join(tracking_number.split())
    return page.format(quote(number, safe="")) if number else ""
