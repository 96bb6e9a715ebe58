"""The addresses that need no key and no login: providers' webhooks, and the links that customers are mailed."""
