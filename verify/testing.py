"""Tests beside the proof: the spec's vectors, and Hypothesis's inputs, on the simulator.

The modes are only tested. For the core functions, the tests check the proof's own model of the CPU.
"""

import random
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from tempfile import TemporaryDirectory
from typing import NamedTuple, TypeVar

from hypothesis import HealthCheck, Phase, find, settings
from hypothesis import strategies as st
from hypothesis.configuration import set_hypothesis_home_dir
from hypothesis.errors import NoSuchExample

from lwcgen.toolchain.cpus.cpu import SimulationError
from lwcgen.toolchain.simulator import Buffer
from lwcgen.verify.limits import Deadline
from lwcgen.verify.rig import Counterexample, Input, Rig

_CORE_EXAMPLES = 8
_MODE_EXAMPLES = 6
_MOST_BLOCKS = 3
_MOST_SHRINKING_RUNS = 150

Case = TypeVar("Case")


class Message(NamedTuple):
    key: bytes
    start: bytes  # the IV, or the first counter
    parts: list[bytes]  # each goes to one call
    offset: int


@dataclass(slots=True)
class Tests:
    where: str = "on the simulator"
    runs: dict[str, int] = field(default_factory=dict)  # by what was tested
    failure: str = ""
    counterexample: Counterexample | None = None


def run_tests(rig: Rig, deadline: Deadline) -> Tests:
    """Stops at the first failure, which is shrunk."""
    tester = _Tester(rig, deadline)
    steps = [tester.vectors, tester.core, tester.modes, tester.selftest]
    with _private_storage():
        for step in steps:
            if not tester.tests.failure:
                step()
    return tester.tests


@contextmanager
def _private_storage() -> Iterator[None]:
    """Hypothesis would leave a folder of its own in the user's."""
    with TemporaryDirectory(prefix="lwcgen-") as scratch:
        set_hypothesis_home_dir(scratch)
        try:
            yield
        finally:
            set_hypothesis_home_dir(None)


def _octets(size: int) -> st.SearchStrategy[bytes]:
    return st.binary(min_size=size, max_size=size)


class _Tester:
    def __init__(self, rig: Rig, deadline: Deadline) -> None:
        self.tests = Tests(rig.where)
        self._rig = rig
        self._deadline = deadline
        self._library = library = rig.library
        self._cipher = library.cipher
        baked = library.baked_key
        self._keys = st.just(baked) if baked else _octets(self._cipher.key_bytes)
        self._blocks = _octets(self._cipher.block_bytes)
        alignment = library.image.platform.word_bytes
        self._offsets = st.integers(0, 0 if library.manifest.api.aligned else alignment - 1)

    def vectors(self) -> None:
        for vector in self._cipher.tests:
            if self._library.baked_key in (None, vector.key):
                self._count("vectors")
                self._compare((Input(vector.key, vector.plain), 0), record=True)

    def core(self) -> None:
        cases = st.tuples(st.builds(Input, self._keys, self._blocks), self._offsets)
        if case := self._search("random blocks", cases, self._compare, _CORE_EXAMPLES):
            self._compare(case, record=True)

    def modes(self) -> None:
        size = self._cipher.block_bytes
        whole = st.lists(self._blocks, max_size=_MOST_BLOCKS - 1).map(b"".join)
        # A counter that ends in ones makes the carry run on.
        counters = st.builds(
            lambda b, n: b[:n].ljust(size, b"\xff"), self._blocks, st.integers(0, size)
        )
        for mode, check, starts, parts in (
            ("cbc_encrypt", self._cbc_encrypt, self._blocks, whole),
            ("cbc_decrypt", self._cbc_decrypt, self._blocks, whole),
            ("ctr_xor", self._ctr, counters, st.integers(0, 2 * size).flatmap(_octets)),
        ):
            if mode in self._library.manifest.api.modes and not self.tests.failure:
                split = st.lists(parts, min_size=2, max_size=2)
                messages = st.builds(Message, self._keys, starts, split, self._offsets)
                complaint = partial(_complaint, check)
                if message := self._search(mode, messages, complaint, _MODE_EXAMPLES):
                    self.tests.failure = f"{mode} {complaint(message)}, {self._describe(message)}"

    def selftest(self) -> None:
        if self._library.has("selftest"):
            self._count("selftest")
            if complaint := _complaint(self._rig.call, "selftest"):
                self.tests.failure = f"selftest fails: {complaint}"

    def _count(self, what: str) -> None:
        self.tests.runs[what] = self.tests.runs.get(what, 0) + 1

    def _search(
        self, what: str, cases: st.SearchStrategy[Case], fails: Callable[[Case], object], count: int
    ) -> Case | None:
        """The simplest failing case that Hypothesis finds."""
        outcomes: dict[str, bool] = {}  # Hypothesis wants the same answer each time it asks

        def condition(case: Case) -> bool:
            if repr(case) not in outcomes:
                affordable = len(outcomes) < _MOST_SHRINKING_RUNS and self._deadline.remaining > 0
                if affordable:
                    self._count(what)
                outcomes[repr(case)] = affordable and bool(fails(case))
            return outcomes[repr(case)]

        limits = settings(
            max_examples=count,
            database=None,
            deadline=None,
            phases=(Phase.generate, Phase.shrink),
            suppress_health_check=list(HealthCheck),
        )
        try:
            return find(cases, condition, settings=limits, random=random.Random(0))
        except NoSuchExample:
            return None

    def _compare(self, case: tuple[Input, int], record: bool = False) -> bool:
        """True if some route goes wrong."""
        for route in self._rig.routes:
            run = self._rig.run(route, *case)
            if run.failed:
                if record:
                    self.tests.failure = f"{route} goes wrong {self.tests.where}"
                    self.tests.counterexample = Counterexample(route, [run])
                return True
        return False

    def _chain(self, message: Message) -> list[bytes]:
        """CBC by the interpreter: the ciphertext of each part."""
        size, previous, parts = self._cipher.block_bytes, message.start, []
        for part in message.parts:
            parts.append(b"")
            for start in range(0, len(part), size):
                previous = self._cipher.encrypt(message.key, xor(part[start:], previous))
                parts[-1] += previous
        return parts

    def _cbc_encrypt(self, message: Message) -> str:
        return self._cbc("encrypt", message, message.parts, self._chain(message))

    def _cbc_decrypt(self, message: Message) -> str:
        return self._cbc("decrypt", message, self._chain(message), message.parts)

    def _cbc(self, function: str, message: Message, given: list[bytes], wanted: list[bytes]) -> str:
        keys = self._rig.expand(self._library.route(function), message.key)
        iv, size = Buffer(message.start, message.offset), self._cipher.block_bytes
        buffers = [Buffer(part, message.offset) for part in given]
        for data in buffers:
            self._rig.call(f"cbc_{function}", data, len(data.contents) // size, iv, *keys)
        last = b"".join([message.start, *(wanted if function == "encrypt" else given)])[-size:]
        return _mismatch(buffers, b"".join(wanted)) or _mismatch([iv], last, "leaves the IV as")

    def _ctr(self, message: Message) -> str:
        size, plain = self._cipher.block_bytes, b"".join(message.parts)
        first = int.from_bytes(message.start, "big")
        counters = ((first + n) % 256**size for n in range(len(plain) // size + 1))
        stream = b"".join(self._cipher.encrypt(message.key, n.to_bytes(size)) for n in counters)
        keys = self._rig.expand(self._library.route("encrypt"), message.key)
        state = Buffer(b"\xa5" * self._library.sizes["ctr"])
        self._rig.call("ctr_start", state, Buffer(message.start, message.offset, writable=False))
        buffers = [Buffer(part, message.offset) for part in message.parts]
        for data in buffers:
            self._rig.call("ctr_xor", data, len(data.contents), state, *keys)
        return _mismatch(buffers, xor(plain, stream))

    def _describe(self, message: Message) -> str:
        key = "the baked key" if self._library.baked_key else f"the key {message.key.hex()}"
        parts = " then ".join(part.hex() or "nothing" for part in message.parts)
        return f"for the plaintext {parts} under {key}, starting from {message.start.hex()}"


def _complaint(check: Callable[[Case], object], case: Case) -> str:
    try:
        return str(check(case) or "")
    except SimulationError as error:
        return f"stops ({error})"


def _mismatch(buffers: list[Buffer], expected: bytes, verb: str = "gives") -> str:
    result = b"".join(buffer.contents for buffer in buffers)
    return "" if result == expected else f"{verb} {result.hex()} and not {expected.hex()}"


def xor(a: bytes, b: bytes) -> bytes:
    """As long as the shorter one."""
    return bytes(x ^ y for x, y in zip(a, b, strict=False))
