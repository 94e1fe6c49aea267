"""What `lwcgen verify` says, as text and as JSON. What is proved and what is tested stay apart."""

import shlex
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass

from lwcgen.toolchain.manifest import Manifest
from lwcgen.verify.library import Library
from lwcgen.verify.proof import Proof, Verdict
from lwcgen.verify.rig import Counterexample, Run
from lwcgen.verify.testing import Tests

FORMAT = "lwcgen-verification"
VERSION = 1
_COLUMNS = 100
_INDENT = 12
_EXIT_STATUSES = {Verdict.COUNTEREXAMPLE: 1, Verdict.UNKNOWN: 3}

_PROPERTIES = (
    "no branch depends on the key or the data",
    "only the output and the stack are written, and reads stay in bounds",
    "the result depends on nothing uninitialised, and the calling convention holds",
)
_TRUSTED = (
    "the front end's reading of the spec",
    "lwcgen's model of the CPU",
    "its normal form and enumeration",
    "Z3",
)


@dataclass(frozen=True, slots=True)
class Report:
    manifest: Manifest
    library: Library | None  # None for hardware, and if it cannot be built here
    proof: Proof
    tests: Tests
    notes: Sequence[str]

    @property
    def verdict(self) -> Verdict:
        """A failed test is a counterexample too, even in code that the proof does not cover."""
        return Verdict.COUNTEREXAMPLE if self.tests.failure else self.proof.verdict

    @property
    def reason(self) -> str:
        return self._finding.reason if isinstance(self._finding, Proof) else self.tests.failure

    @property
    def counterexample(self) -> Counterexample | None:
        return self._finding.counterexample

    @property
    def _finding(self) -> Proof | Tests:
        return self.proof if self.verdict is self.proof.verdict else self.tests

    @property
    def proved(self) -> list[str]:
        if self.library is None or self.verdict is not Verdict.PROVED:
            return []
        api = self.manifest.api
        inputs = "keys and blocks" if api.key_bytes and not api.baked_key else "blocks"
        cases: dict[str, list[str]] = {}
        for route in self.library.routes:
            verb = "inverts" if route.inverts else "equals"
            claim = f"{route.calls} {verb} the spec's `encrypt`, for all {inputs}"
            cases.setdefault(claim, []).extend(filter(None, [route.case]))
        claims = [f"{claim} ({', '.join(own)})" if own else claim for claim, own in cases.items()]
        claims += _PROPERTIES
        if self.library.reserved:
            claims.append(f"no instruction uses {' or '.join(self.library.reserved)}")
        if self.library.scrubs:
            secrets = "the data" if api.baked_key else "the key or the data"
            claims.append(f"no register, flag or dead byte of stack is left to depend on {secrets}")
        return claims

    @property
    def build(self) -> str:
        if self.library is None:
            return ""
        platform = self.library.image.platform
        name = self.manifest.target.arch if self.library.levels else platform.name
        compiler = f"{platform.compiler.name} {platform.compiler.version()}"
        return f"for {name} by {compiler}, with {shlex.join(self.library.flags)}"

    def as_document(self) -> dict[str, object]:
        counterexample = self.counterexample
        return {
            "prefix": self.manifest.prefix,
            "target": asdict(self.manifest.target),
            "built": self.build,
            "verdict": self.verdict.name,
            "reason": self.reason or None,
            "counterexample": counterexample and _counterexample_document(counterexample),
            "proved": self.proved,
            "instructions": self.proof.instructions,
            "lemmas": self.proof.lemmas,
            "secret_lookups": self.proof.lookups,
            "trusted": [] if self.library is None else list(_TRUSTED),
            "tested": self.tests.runs,
            "test_failure": self.tests.failure or None,
            "notes": list(self.notes),
        }

    def __str__(self) -> str:
        lines = [f"{self.manifest.prefix}: {self.verdict.name}"]
        for label, entries in self._sections():
            for number, entry in enumerate(filter(None, entries)):
                lines += textwrap.wrap(
                    entry,
                    _COLUMNS,
                    initial_indent=f"  {'' if number else label}".ljust(_INDENT),
                    subsequent_indent=" " * (_INDENT + 2),
                    break_long_words=False,
                    break_on_hyphens=False,
                )
        return "\n".join(lines)

    def _sections(self) -> Iterator[tuple[str, Sequence[str]]]:
        proof, tests = self.proof, self.tests
        yield "reason", [self.reason]
        if counterexample := self.counterexample:
            for run in counterexample.runs:
                yield from _run_sections(run, tests.where)
            if not counterexample.reproduced:
                yield (
                    "",
                    ["the proof shows this fault, but the replay does not"],
                )
        yield "built", [self.build]
        yield "proved", self.proved
        if self.proved:
            lemmas = ", ".join(f"{count:,} by {method}" for method, count in proof.lemmas.items())
            yield (
                "lookups",
                _lookups(proof.lookups) or ["no load is indexed by the key or the data"],
            )
            yield "lemmas", [f"{lemmas}; {proof.instructions:,} instructions executed"]
            yield "trusted", [", ".join(_TRUSTED)]
        if tests.runs:
            runs = ", ".join(f"{what} ({count})" for what, count in tests.runs.items())
            failure = tests.failure if tests.failure != self.reason else ""
            yield "tested", [f"{tests.where}, which proves nothing: {runs}", failure]
        yield "note", self.notes


def exit_status(reports: Sequence[Report]) -> int:
    """A counterexample outweighs an open question."""
    return min(filter(None, (_EXIT_STATUSES.get(report.verdict) for report in reports)), default=0)


def as_document(reports: Sequence[Report]) -> dict[str, object]:
    return {"format": FORMAT, "version": VERSION, "libraries": [r.as_document() for r in reports]}


def _lookups(tables: dict[str, str]) -> list[str]:
    places: dict[str, list[str]] = {}
    for place, table in tables.items():
        places.setdefault(table, []).append(place)
    return [
        f"{table} is indexed by secrets at {first}" + (f" and {len(more)} more" if more else "")
        for table, (first, *more) in places.items()
    ]


def _run_sections(run: Run, where: str) -> Iterator[tuple[str, Sequence[str]]]:
    moved = f" (at offset {run.offset})" if run.offset else ""
    yield "key", ["the baked one" if run.key is None else run.key.hex()]
    yield "block", [run.block.hex() + moved]
    yield "expected", [run.expected.hex()]
    if run.result is None:
        yield "replayed", [f"it stops {where}: {run.error}"]
    else:
        cycles = "" if run.cycles is None else f", in {run.cycles:,} cycles"
        yield "replayed", [f"{run.result.hex()} {where}{cycles}"]


def _counterexample_document(counterexample: Counterexample) -> dict[str, object]:
    runs = [
        {
            name: value.hex() if isinstance(value, bytes) else value
            for name, value in asdict(run).items()
        }
        for run in counterexample.runs
    ]
    route = counterexample.route
    return {"function": route.function, "reproduced": counterexample.reproduced, "runs": runs}
