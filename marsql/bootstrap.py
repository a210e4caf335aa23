"""What a deployment needs before its first start: `python -m marsql.bootstrap`."""

import argparse
import os
import secrets
from pathlib import Path
from tempfile import NamedTemporaryFile

from marsql.sample import create_sample

OWNER_AND_GROUP = 0o440
"""Other projects' images run as users of their own, and read a secret by joining our group."""


def create_secret(path: Path) -> bool:
    """Write a random secret, unless there is one; say whether it is new."""
    if path.exists() and path.read_bytes().strip():
        return False
    path.parent.mkdir(parents=True, exist_ok=True)
    # Renamed into place, so that an interrupted start never leaves half a key.
    with NamedTemporaryFile("w", dir=path.parent, delete=False) as draft:
        print(secrets.token_hex(32), file=draft, flush=True)
        os.fchmod(draft.fileno(), OWNER_AND_GROUP)
        os.fsync(draft.fileno())
    Path(draft.name).replace(path)
    return True


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description="Write the files that are missing.")
    parser.add_argument("secrets", nargs="*", type=Path, help="a file for each secret")
    parser.add_argument("--sample", type=Path, required=True, help="the sample database's folder")
    options = parser.parse_args(arguments)
    try:
        for path in options.secrets:
            print("Wrote" if create_secret(path) else "Kept", path)
        print("The sample database is", create_sample(options.sample))
    except OSError as error:
        parser.exit(1, f"{error}. The folder must be writable by user {os.getuid()}.\n")


if __name__ == "__main__":
    main()
