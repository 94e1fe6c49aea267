"""`lwcgen verify DIR`."""

import argparse
import math
from pathlib import Path

from lwcgen.cli import output
from lwcgen.cli.arguments import hex_bytes
from lwcgen.verify.limits import DEFAULT_TIMEOUT

SUMMARY = "prove the files in a folder, as they are on disk, equal to their spec"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("directory", metavar="DIR", type=Path, help="a folder that lwcgen wrote")
    parser.add_argument("--key", metavar="HEX", type=hex_bytes, help="the key that was baked in")
    parser.add_argument(
        "--timeout",
        metavar="SECONDS",
        type=_seconds,
        default=DEFAULT_TIMEOUT,
        help="for each library; after it the verdict is UNKNOWN (default: %(default)g)",
    )


def run(arguments: argparse.Namespace) -> int:
    from lwcgen.verify.folder import verify_folder
    from lwcgen.verify.report import as_document, exit_status

    with output.progress() as say:
        reports = verify_folder(arguments.directory, arguments.key, arguments.timeout, say)
    if arguments.json:
        output.print_json(as_document(reports))
    else:
        print(*reports, sep="\n\n")
    return exit_status(reports)


def _seconds(text: str) -> float:
    try:
        seconds = float(text)
    except ValueError:
        seconds = math.nan
    if not seconds > 0:
        raise argparse.ArgumentTypeError(f"`{text}` is not a positive number of seconds")
    return seconds
