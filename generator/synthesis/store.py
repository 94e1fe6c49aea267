"""Keeps circuits between runs, under a hash of the problem.

A few ship with the package; the others go to the user's cache folder, a file each.
"""

from __future__ import annotations

import hashlib
import json
from contextlib import suppress
from dataclasses import astuple
from functools import cache
from importlib import resources
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from platformdirs import user_cache_path

from lwcgen.generator.synthesis.gates import Circuit, Gate, GateKind
from lwcgen.generator.synthesis.problem import Problem

VERSION = 1  # of the format and of the search: raise it when either changes its results
SHIPPED_NAME = "shipped.json"


def key(problem: Problem) -> str:
    *shape, style = astuple(problem)
    text = json.dumps([VERSION, shape, [bool(flag) for flag in style]])
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def load(problem: Problem) -> Circuit | None:
    """The stored circuit, if there is one and it is right."""
    with suppress(OSError, ValueError, TypeError, LookupError, RecursionError):
        entry = _shipped().get(key(problem)) or json.loads(_path(problem).read_bytes())
        gates, outputs, input_mask, output_mask = entry
        decoded = tuple(Gate(GateKind(kind), left, right) for kind, left, right in gates)
        circuit = Circuit(decoded, tuple(outputs), input_mask, output_mask)
        if problem.is_solved_by(circuit):
            return circuit
    return None


def save(problem: Problem, circuit: Circuit) -> None:
    path = _path(problem)
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=path.parent) as folder:
            draft = Path(folder, path.name)
            draft.write_text(_encode(circuit))
            draft.replace(path)


def shipped_text(circuits: dict[Problem, Circuit]) -> str:
    """The contents of the file that ships."""
    lines = sorted(f'"{key(problem)}":{_encode(circuit)}' for problem, circuit in circuits.items())
    return f'{{"version":{VERSION},"circuits":{{\n' + ",\n".join(lines) + "\n}}\n"


def _encode(circuit: Circuit) -> str:
    return json.dumps(astuple(circuit), separators=(",", ":"))


@cache
def _shipped() -> Any:
    return json.loads(resources.files(__package__).joinpath(SHIPPED_NAME).read_bytes())["circuits"]


def _path(problem: Problem) -> Path:
    return user_cache_path("lwcgen") / "circuits" / f"{key(problem)}.json"
