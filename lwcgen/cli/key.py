"""The arguments that give a key to bake: --key and --key-file."""

import argparse
from pathlib import Path

from lwcgen.cli.arguments import hex_bytes
from lwcgen.dsl.errors import UsageError

_MOST_FILE_BYTES = 1 << 16


def add_key_arguments(parser: argparse.ArgumentParser, purpose: str) -> None:
    group = parser.add_mutually_exclusive_group()
    group.add_argument("--key", metavar="HEX", type=hex_bytes, help=purpose)
    group.add_argument(
        "--key-file", metavar="FILE", type=Path, help="likewise, from a file of hex or raw bytes"
    )


def given_key(arguments: argparse.Namespace, key_bytes: int) -> bytes | None:
    """No message shows any of the key."""
    path: Path | None = arguments.key_file
    if path is None:
        key: bytes | None = arguments.key
        return key
    try:
        with path.open("rb") as file:
            contents = file.read(_MOST_FILE_BYTES)
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None
    try:
        # Hex comes first: digits for half a key are a mistake, and not a weak raw key.
        return hex_bytes(contents.decode("utf-8-sig"))
    except (UnicodeDecodeError, argparse.ArgumentTypeError):
        if len(contents) == key_bytes or not key_bytes:
            return contents
    raise UsageError(f"{path} holds neither {2 * key_bytes} hex digits nor {key_bytes} raw bytes")
