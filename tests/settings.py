from config.settings import *  # noqa: F403

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
INSTALLED_APPS = [*INSTALLED_APPS, "examples", "tests.actors.zoo", "tests.actors.flows"]  # noqa: F405
ACTORS_TALLY_SECONDS = 86_400  # A write from the background would surprise a test that counts rows or connections.
WHITENOISE_AUTOREFRESH = True  # Otherwise each test client would begin by listing all static files.
