import pytest

from actors.testing import drain
from orders import mail_wording
from orders.mail_templates import BadTemplate
from orders.models import MailSetting
from orders.models.shop import MAIL_KINDS
from orders.services.configuration import configure
from tests.orders.admin.staff import text, values
from tests.orders.cast import SHOP, paid

MAILS = "/admin/orders/mailsetting/"
ADD = f"{MAILS}add/?shop={SHOP}&kind=paid"

REFUSED = {
    "Dear {{ customer_name }}": "no variable `customer_name`",
    "{{ refrence }}": "Did you mean `reference`?",
    "We got {{ amount }}": "Only the refund mail",
    "{{ shipping_address.town }}": "`shipping_address.town`",
    "{% for l in lines %}{{ l.nmae }}{% endfor %}": "Did you mean `name`?",
    "{% for l in lines %}{% endfor %}{{ l.name }}": "`l.name`",
    "{% for l in items %}{% endfor %}": "`items`",
    "{% if locale == 'de' %}{{ gruss }}{% endif %}": "`gruss`",
    "{% if name %}{% elif not vip %}{% endif %}": "`vip`",
    "{% if locale == de %}{% endif %}": "`de`",
    "{% if not name %}{{ name|default:nick }}{% endif %}": "`nick`",
    "{% with to=shipping_address %}{{ to.zip }}{% endwith %}": "`to.zip`",
    "{% firstof nick name %}": "`nick`",
    "Dear {{ name }, hello": "do not pair up",
    "Dear { name }}": "do not pair up",
    '{% include "orders/mail/paid.txt" %}': "cannot be used in a mail",
}
ACCEPTED = [
    "{{ metadata.gift.from }} {{ lines.0.metadata.colour }} {{ lines.7.sku }} {{ name.upper }} {{ name.split.0 }}",
    '{{ name | default:"my friend.x"|truncatechars:20 }} {{ 1.5 }} {{ "a }" }} { and } 5%',
    "{% for l in lines reversed %}{{ forloop.counter }} {{ l.name }}{% cycle 'a' 'b' as c silent %}{{ c }}{% endfor %}",
    "{% for key, value in metadata.items %}{{ key }}{{ value.x }}{% empty %}none{% endfor %}",
    "{% with to=shipping_address n=lines|length %}{{ to.city }}{{ n }}{% endwith %}",
    "{% with name as n %}{{ n }}{% endwith %}",
    "{% if 'x' not in name and note is not None or prices_include_tax == True %}{% endif %}",
    "{% now 'Y' as year %}{{ year }}",
    "{% regroup lines by tax_rate as rates %}{% for r in rates %}{{ r.grouper }}{% endfor %}",
    "{# {{ a }} #}{% comment %}{{ b }}{% endcomment %}{% verbatim %}{{ c }}{% endverbatim %}",
    "{% filter upper %}x{% endfilter %}",
]


@pytest.mark.parametrize(("template", "cause"), REFUSED.items())
def test_what_would_stay_blank_is_refused_by_name(template, cause):
    with pytest.raises(BadTemplate) as refusal:
        mail_wording.try_out(template, mail_wording.sample("paid"))
    assert cause in str(refusal.value)


def test_sound_templates_and_the_standard_texts_pass():
    for template in ACCEPTED:
        assert mail_wording.try_out(template + "end", mail_wording.sample("paid")).endswith("end")
    for kind, _ in MAIL_KINDS:
        assert "1001" in mail_wording.try_out("\n".join(mail_wording.standard(kind)), mail_wording.sample(kind))


def test_the_page_starts_from_the_standard_text_with_its_variables_and_a_preview(manager):
    assert ADD.replace("&", "&amp;") in manager.get(MAILS).text
    page = manager.get(ADD)
    assert values(page)["subject"] == "We have your payment for order {{ reference }}"
    assert "We have received EUR 35.70 for: 3 x Mug: EUR 30.00" in text(page)
    assert ("<code>shipping_address</code>" in page.text, "<code>tracking_number</code>" in page.text) == (True, False)


def test_only_what_differs_from_the_standard_is_stored_and_it_reaches_the_customer(manager, mailoutbox):
    form = values(manager.get(ADD))
    manager.post(ADD, form | {"subject": "Danke, {{ name }}", "body": form["body"].replace("\n", "\r\n")})
    assert MailSetting.objects.values_list("subject", "body").get() == ("Danke, {{ name }}", "")
    paid()
    drain()
    assert (mailoutbox[0].subject, "received EUR 15.00" in mailoutbox[0].body) == ("Danke, Ada Example", True)


def test_the_page_and_the_file_both_refuse_an_unknown_variable(manager):
    configure(SHOP, "[mail.paid]\nenabled = true")
    url, body = f"{MAILS}{MailSetting.objects.get().id}/change/", "Dear {{ customer }}, we got {{ amount }}"
    page = manager.post(url, values(manager.get(url)) | {"body": body})
    assert ("no variable `customer`" in page.context["adminform"].form.errors["body"][0], values(page)["body"]) == (
        True,
        body,
    )
    with pytest.raises(ValueError, match=r"mail\.paid\.body: There is no variable `customer`"):
        configure(SHOP, f"[mail.paid]\nbody = '{body}'")
    assert MailSetting.objects.get().body == ""
