"""A shop's template shares a worker with other shops' mail, so it can neither run long nor grow large."""

import pytest

from actors.models import DeadLetter
from actors.testing import drain
from orders import mail_templates
from orders.models import MailSetting
from orders.services.configuration import configure
from tests.orders.cast import SHOP, line, paid
from tests.orders.costs import peak_bytes

WIDE = '"x"|ljust:"99999"'
LOOPS = f"{{% for a in {WIDE} %}}{{% for b in {WIDE} %}}{{% endfor %}}{{% endfor %}}"


def doubling(start):
    return f"{{% with a={start} %}}" + "{% with a=a|add:a %}" * 40 + "{{ a }}" + "{% endwith %}" * 41


HARMFUL = {
    "loops": (LOOPS, "runs too long"),
    "loops in a branch": (f"{{% if not name %}}{{% else %}}{LOOPS}{{% endif %}}", "runs too long"),
    "text in a loop": (f"{{% for a in {WIDE} %}}{'x' * 50_000}{{% endfor %}}", "makes more than"),
    **{
        padding: (f"{{{{ 1|{padding} }}}}", "makes more than")
        for padding in [
            "ljust:999999999",
            'rjust:"999_999_999"',
            'center:"999999999"',
            'stringformat:"999999999s"',
            'stringformat:".999999999f"',
            'floatformat:"-999999999"',
        ]
    },
    "filter tag": ("{% filter ljust:999999999 %}x{% endfilter %}", "makes more than"),
    "join": (f"{{% with a={WIDE} %}}{{{{ a|join:a }}}}{{% endwith %}}", "makes more than"),
    "doubled text": (doubling("name"), "makes more than"),
    "doubled list": (doubling("lines"), "makes more than"),
    "methods": ("{{ name" + ".encode.hex" * 40 + " }}", "`encode`"),
    "links": (f"{{{{ {WIDE}|urlize }}}}", "`urlize` takes at most"),
    "lorem": ("{% lorem 999999999 w %}", "lorem"),
    "include": ('{% include "admin/base.html" %}', "include"),
    "open tags": ("{%" * 40_000, "at most"),
    "depth": ("{% if name %}" * 499 + "{% endif %}" * 499, "ecursion"),
    "error": ("{{ name|divisibleby:2 }}", "ValueError"),
}


@pytest.mark.parametrize(("body", "cause"), HARMFUL.values(), ids=HARMFUL)
def test_a_harmful_template_is_refused_and_one_that_is_stored_is_dead_at_once(shop, mailoutbox, body, cause):
    def save():
        with pytest.raises(ValueError, match=rf"^mail\.paid\.body: .*{cause}"):
            configure(SHOP, f"[mail.paid]\nbody = '{body}'")

    assert peak_bytes(save) < 20e6
    MailSetting.objects.create(shop=shop, kind="paid", body=body)
    paid()
    drain()
    dead = DeadLetter.objects.get()
    assert (dead.attempts, mailoutbox) == (1, [])
    assert "paid mail's body" in dead.error and cause in dead.error and "Ada" not in dead.error


def test_one_that_runs_long_only_for_some_orders_fails_only_their_mail(shop, mailoutbox):
    configure(SHOP, f"[mail.paid]\nsubject = '{{% if metadata.gift %}}{LOOPS}{{% endif %}}Thanks'")
    paid(metadata={"gift": True})
    paid()
    drain()
    assert [mail.subject for mail in mailoutbox] == ["Thanks"]
    assert "subject cannot be used. It runs too long" in DeadLetter.objects.get().error


def test_an_honest_template_has_room_for_the_largest_order(shop, mailoutbox):
    row = "{{ l.name|ljust:30 }}{{ l.amount|rjust:12 }} {{ forloop.counter }}/{{ lines|length }}\\n"
    configure(SHOP, f'[mail.paid]\nbody = "{{% for l in lines %}}{row}{{% endfor %}}{{{{ summary|upper }}}}"')
    paid(*[line()] * 10_000)
    drain()
    assert f"{'Mug':30}   EUR 15.00 10000/10000\n  3 X MUG" in mailoutbox[0].body


def test_the_sample_has_the_values_that_a_mail_has(shop, monkeypatch):
    given = []
    monkeypatch.setattr(mail_templates, "render", lambda source, values: given.append(values) or "")
    paid()
    drain()
    sample = mail_templates.sample()
    assert (sample.keys(), sample["lines"][0].keys()) == (given[-1].keys(), given[-1]["lines"][0].keys())
