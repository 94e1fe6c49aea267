"""The known answers in tests/vectors/, one file for each bundled instance."""

import json
from pathlib import Path
from typing import NamedTuple

FOLDER = Path(__file__).parent.parent / "vectors"
INSTANCES = tuple(sorted(path.stem for path in FOLDER.glob("*.json")))


class Vector(NamedTuple):
    key: bytes
    plain: bytes
    cipher: bytes


def vectors(instance):
    """The published vectors of an instance, then those computed by other people's code."""
    record = json.loads((FOLDER / f"{instance}.json").read_text(encoding="utf-8"))
    return tuple(
        Vector(*(bytes.fromhex(entry[field]) for field in Vector._fields))
        for entry in record["published"] + record["computed"]
    )
