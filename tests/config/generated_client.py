"""A client that openapi-python-client makes from a running server's schema: `make client`."""

import os
import subprocess
from pathlib import Path

from tests.config.installation import CHECKOUT

BIN = CHECKOUT / "build" / "client" / "bin"


def test_a_client_is_generated_whole_and_runs_an_order(site):
    url = f"http://127.0.0.1:{site.port}"

    def run(*command):
        environment = {"PATH": f"{BIN}{os.pathsep}{os.defpath}", "PYTHONPATH": str(site.folder)}
        result = subprocess.run(command, cwd=site.folder, env=environment, capture_output=True, text=True)
        assert result.returncode == 0, result.stdout + result.stderr

    # Whatever it skips, it warns of.
    options = "--meta=none", "--output-path=orderkeep_client", "--fail-on-warning"
    run(BIN / "openapi-python-client", "generate", f"--url={url}/api/v1/schema/", *options)
    operations = site.call("schema/?format=json").json["paths"].values()
    generated = {module.stem for module in site.folder.glob("orderkeep_client/api/*/*.py")} - {"__init__"}
    assert generated == {operation["operationId"] for methods in operations for operation in methods.values()}
    shop = site.python("from orders.models import Shop; print(Shop.objects.get().slug)")
    (site.folder / "shop.toml").write_text("[locations.depot]")
    site.run("configure_shop", shop, f"--file={site.folder / 'shop.toml'}")
    depot = site.run("create_api_key", f"--shop={shop}", "--location=depot").stdout.strip()
    run(BIN / "python", Path(__file__).with_name("integrator.py"), url, site.key, depot)
    assert not site.log_lines()
