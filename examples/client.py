"""A process that hosts no actors, and reaches them through the workers: python -m examples.client KEY AMOUNT."""

import sys

import django
import environ
from django.conf import settings

from actors import Ref
from examples.account_messages import Deposit

if __name__ == "__main__":
    settings.configure(INSTALLED_APPS=["actors"], DATABASES={"default": environ.Env().db()})
    django.setup()
    account: Ref[Deposit] = Ref("examples.Account", sys.argv[1])
    print(account.ask(Deposit(int(sys.argv[2])), timeout=60))
