"""Debian's packages, unpacked into the trial's folder. That needs no root, and sets up no system service."""

import os
import shutil
import subprocess
from pathlib import Path

from trials.rig.processes import TrialError


class Packages:
    def __init__(self, folder: Path) -> None:
        self.root = folder / "debian"

    def unpack(self, *names: str) -> None:
        """These, and what they depend on that the system lacks. apt checks them against its signed lists."""
        if not shutil.which("apt-get"):
            raise TrialError(f"This trial takes {', '.join(names)} from Debian's packages, and there is no apt-get.")
        archives = self.root / "archives"
        (archives / "partial").mkdir(parents=True, exist_ok=True)
        options = ["--download-only", "--reinstall", "--no-install-recommends", "--yes", "--quiet"]
        options += ["-o", f"Dir::Cache::archives={archives}", "-o", "Debug::NoLocking=1"]
        fetched = subprocess.run(["apt-get", "install", *options, *names], capture_output=True, text=True)
        if fetched.returncode:
            raise TrialError(f"apt-get could not fetch the packages. Try `apt-get update`.\n{fetched.stderr}")
        for package in archives.glob("*.deb"):
            subprocess.run(["dpkg-deb", "--extract", package, self.root], check=True)
            package.unlink()
        if (erl := self.root / "usr/lib/erlang/bin/erl").exists():  # Debian's has its folder written into it.
            erl.write_text(erl.read_text().replace("=/usr/lib/erlang", f"={erl.parents[1]}"))

    def find(self, pattern: str) -> Path:
        return next(self.root.glob(pattern))

    def moved_clock(self, seconds: int) -> dict[str, str]:
        """The variables that put a program's clock so far ahead."""
        return {
            "LD_PRELOAD": str(self.find("usr/lib/*/faketime/libfaketime.so.1")),
            "FAKETIME": f"{seconds:+}",
            "FAKETIME_DONT_FAKE_MONOTONIC": "1",
            "FAKETIME_DISABLE_SHM": "1",
        }

    @property
    def env(self) -> dict[str, str]:
        libraries = [*self.root.glob("usr/lib/*-linux-*"), *self.root.glob("lib/*-linux-*")]
        path = [self.root / "usr/bin", self.root / "usr/sbin", os.environ.get("PATH", os.defpath)]
        return {"PATH": os.pathsep.join(map(str, path)), "LD_LIBRARY_PATH": os.pathsep.join(map(str, libraries))}
