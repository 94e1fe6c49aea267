"""The specs in tests/specs/, which stand in for specs by other authors."""

import re
from pathlib import Path
from typing import NamedTuple

from support.vectors import INSTANCES

from lwcgen import dsl

FOLDER = Path(__file__).parent.parent / "specs"


class Entry(NamedTuple):
    """One instance of one spec."""

    name: str
    path: Path

    def load(self):
        return dsl.load(self.path, self.name)

    @property
    def rephrases(self):
        """The bundled instance that computes the same function, if there is one."""
        instance = self.name.rpartition("_")[0]
        return instance if instance in INSTANCES else None


def entries_of(path):
    names = re.findall(r"^instance (\w+)", path.read_text(encoding="utf-8"), re.MULTILINE)
    return [Entry(name, path) for name in names or [path.stem]]


CORPUS = tuple(entry for path in sorted(FOLDER.glob("*.lwc")) for entry in entries_of(path))
REPHRASED = tuple(entry for entry in CORPUS if entry.rephrases)
TOYS = tuple(entry for entry in CORPUS if entry.name.startswith("toy_"))
OTHER_CIPHERS = tuple(entry for entry in CORPUS if entry not in REPHRASED + TOYS)
