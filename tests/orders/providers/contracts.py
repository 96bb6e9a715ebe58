"""A contract test runs against a provider's test mode if the environment has a key for it, and else the stand-in."""

import os
from contextlib import ExitStack, contextmanager

from orders.models import ProviderAccount
from orders.services.configuration import configure
from tests.orders.cast import SHOP


@contextmanager
def account_in_test_mode(provider, stand_in, *prefixes):
    """`prefixes` are those of its test keys. Any other key would move real money or cost some."""
    variable = f"{provider.upper()}_TEST_KEY"
    key, base = os.environ.get(variable, ""), ""
    if key and not key.startswith(prefixes):
        raise ValueError(f"{variable} must start with {' or '.join(prefixes)}, as a test key does.")
    with ExitStack() as running:
        if not key:
            key = f"{prefixes[0]}stand_in"
            base = running.enter_context(stand_in(key, "", "")).url
        configure(SHOP, f'[{provider}]\napi_key = "{key}"\napi_base = "{base}"')
        yield ProviderAccount.objects.get()
