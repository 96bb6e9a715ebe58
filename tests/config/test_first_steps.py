"""The README's first call and the tutorial, typed into a shell beside `up --demo`."""

import re
import subprocess
import sys
from pathlib import Path

from tests.config.installation import CHECKOUT, wait_for


def shell_blocks(page):
    return re.findall(r"```sh\n(.*?)```", (CHECKOUT / page).read_text(), re.DOTALL)


def test_the_readme_and_the_tutorial_do_what_they_say(orderkeep):
    orderkeep.up("--demo")
    url = f"http://127.0.0.1:{orderkeep.port}"

    def type_in(script):
        environment = orderkeep.env | {"PATH": f"{Path(sys.executable).parent}:/usr/bin:/bin", "URL": url}
        script = script.replace("http://127.0.0.1:8000", url).replace("manage.py", f'"{CHECKOUT}/manage.py"')
        done = subprocess.run(["bash", "-ec", script], cwd=orderkeep.folder, env=environment, capture_output=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.decode()

    printed_key = wait_for(lambda: re.search(r"export KEY=\S+", orderkeep.output))[0]
    assert '"total":1500' in type_in(f"{printed_key}\n{shell_blocks('README.md')[1]}")

    tutorial = "".join(shell_blocks("docs/tutorial.md")[1:])
    assert type_in(tutorial).splitlines() == ["Created shop acme.", *re.findall(r"^# (.*)", tutorial, re.MULTILINE)]
    wait_for(lambda: any(b"refunding EUR 5.00" in mail.read_bytes() for mail in orderkeep.data.glob("mail/*.eml")))


def test_every_link_in_the_manual_leads_somewhere():
    for page in [*CHECKOUT.glob("*.md"), *CHECKOUT.glob("docs/*.md")]:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), f"{page.name} links to {path}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
                slugs = [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
                assert anchor in slugs, f"{page.name} links to {path}#{anchor}"


def test_the_readme_lists_every_page():
    index = (CHECKOUT / "README.md").read_text().partition("## Manual")[2]
    assert [page.name for page in CHECKOUT.glob("docs/*.md") if f"(docs/{page.name})" not in index] == []
