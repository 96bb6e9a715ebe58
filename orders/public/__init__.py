"""The addresses that need no key and no login: providers' webhooks, and the link that customers follow to pay."""
