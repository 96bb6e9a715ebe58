"""python -m trials chaos | proof | hosts. docs/guarantees.md describes them."""

import argparse
import logging
import shutil
import signal
import sys
import tempfile
from pathlib import Path

from trials import chaos, hosts
from trials.rig.debian import Packages
from trials.rig.processes import TrialError
from trials.rig.stack import BROKERS


def parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m trials")
    trials = parser.add_subparsers(dest="trial", required=True)
    faulty = trials.add_parser("chaos", help="load and faults together, and then the checker")
    faulty.add_argument("--commands", type=int, default=100_000, help="at least so many (default: %(default)s)")
    faulty.add_argument("--faults", type=int, default=100, help="at least so many (default: %(default)s)")
    proof = trials.add_parser("proof", help="break each defence in turn, and see the checker fail")
    for trial in faulty, proof:
        trial.add_argument("--broker", choices=[*BROKERS, "database"], default="redis")
    many = trials.add_parser("hosts", help="separate processes on each database, broker and pooler")
    many.add_argument("parts", nargs="*", metavar="PART", help=f"by default all of: {', '.join(hosts.PARTS)}")
    for trial in faulty, proof, many:
        trial.add_argument("--seed", type=int, default=1)
    return parser


def passes(options: argparse.Namespace, folder: Path) -> bool:
    packages = Packages(folder)
    if options.trial == "hosts":
        return hosts.run(folder, packages, options.parts, options.seed)
    if options.broker == "rabbitmq" or (options.broker == "redis" and not shutil.which("redis-server")):
        packages.unpack(f"{options.broker}-server")
    if options.trial == "proof":
        return chaos.prove(folder, packages, options.broker, options.seed)
    print(f"Chaos with seed {options.seed} and the {options.broker} broker", flush=True)
    return not chaos.run(folder / "chaos", packages, options.broker, options.seed, options.commands, options.faults)


def main() -> None:
    options = parser().parse_args()
    for number in signal.SIGTERM, signal.SIGHUP:  # Unwinding is what ends the trial's processes.
        signal.signal(number, lambda received, _: sys.exit(128 + received))
    logging.getLogger("mail.log").setLevel(logging.CRITICAL)  # Killed senders are no news to the mail server.
    folder = Path(tempfile.mkdtemp(prefix="orderkeep-trial-"))
    folder.chmod(0o711)  # Under root, the servers run as another account.
    try:
        passed = passes(options, folder)
    except TrialError as error:
        sys.exit(f"{error}\nThe logs and the database are kept in {folder}.")
    if not passed:
        sys.exit(f"The trial failed. The logs and the database are kept in {folder}.")
    shutil.rmtree(folder)


if __name__ == "__main__":
    main()
