import pytest
from django.core.management import call_command

from orders.channels.base import StoreUnavailable, store_of
from orders.models import Channel, SettingChange
from tests.orders.channels.world import connect

WEB = {"kind": "woocommerce", "url": "https://shop.example/", "webhook_secret": "hush1"}
WEB |= {"consumer_key": "hush2", "consumer_secret": "hush3"}


def test_secrets_are_stored_encrypted_and_outlast_a_new_secret_key(shop, settings):
    connect("web", WEB)
    assert "hush" not in str([*Channel.objects.values(), *SettingChange.objects.values()])
    settings.SECRET_KEY_FALLBACKS, settings.SECRET_KEY = [settings.SECRET_KEY], "another"
    call_command("reencrypt_secrets")
    settings.SECRET_KEY_FALLBACKS = []
    channel = connect("web", {"consumer_key": "hush4"})
    assert channel.all_settings == {"consumer_key": "hush4", "consumer_secret": "hush3"}
    assert (channel.url, channel.webhook_secret) == ("https://shop.example", "hush1")
    assert (channel.store_mails, channel.sync_stock) == (True, False)


@pytest.mark.parametrize(
    ("name", "values", "named"),
    [
        ("web", {"kind": "shopify"}, "channels.web.kind: It cannot change"),
        ("new", {"kind": "magento"}, "channels.new.kind: It must be one of"),
        ("new", {"kind": "woocommerce", "url": "https://new.example"}, "consumer_key"),
        ("web", {"consumer_kye": "x"}, "consumer_kye"),
        ("web", {"sync_stock": "yes"}, "sync_stock"),
        ("web", {"url": "shop.example"}, "channels.web.url"),
        ("web", {"url": "http://127.0.0.1:8080"}, "ORDERKEEP_WEBHOOKS_ALLOW_PRIVATE"),
        ("new", WEB, "would come in twice"),
        ("New", WEB | {"url": "https://new.example"}, "channels.New.name"),
    ],
)
def test_a_mistake_is_named(shop, settings, name, values, named):
    settings.WEBHOOKS_ALLOW_PRIVATE = False
    connect("web", WEB)
    with pytest.raises(ValueError, match=named):
        connect(name, values)


@pytest.mark.parametrize("world", ["woocommerce"], indirect=True)
def test_a_store_at_a_private_address_is_not_called_unless_that_is_allowed(world, settings):
    settings.WEBHOOKS_ALLOW_PRIVATE = False
    with pytest.raises(StoreUnavailable, match="ORDERKEEP_WEBHOOKS_ALLOW_PRIVATE"):
        store_of(world.channel).test()
