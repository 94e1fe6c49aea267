"""Plans a key schedule: it runs just far enough for each round key, lays it out and stores it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from lwcgen.dsl.ir import Depends, Node, Routine
from lwcgen.generator.analysis.forms import ZERO, Forms
from lwcgen.generator.analysis.stages import Stage, read_as_written
from lwcgen.generator.plan.ir import Buffer, Kind
from lwcgen.generator.planner.expanded_key import Slot
from lwcgen.generator.planner.walk import Walk


@dataclass(frozen=True, slots=True)
class KeyReading:
    """All work on the key alone. Each strand runs in its own order: first the spec's schedule,
    then what each routine does to the key between its rounds."""

    key: Node | None
    forms: Forms
    strands: tuple[tuple[Stage, ...], ...]

    @property
    def narrowest(self) -> int:
        """The width of the narrowest word that it holds."""
        return min((stage[0].width for each in self.strands for stage in each), default=1 << 30)


def read_key(schedule: Sequence[Node], routines: Sequence[Routine]) -> KeyReading:
    strand_of = dict.fromkeys(schedule, 0)
    for strand, routine in enumerate(routines, 1):
        for node in routine.nodes:
            if node.depends is Depends.KEY:
                strand_of.setdefault(node, strand)
    if not strand_of:
        return KeyReading(None, Forms((), ()), ())
    reading = read_as_written(list(strand_of), dict.fromkeys([*strand_of, *routines[0].nodes]))
    strands = tuple(
        tuple(stage for stage in reading.stages if strand_of[stage[0]] == strand)
        for strand in range(len(routines) + 1)
    )
    return KeyReading(schedule[0], reading.forms, strands)


class Scheduler:
    def __init__(self, reading: KeyReading, walk: Walk) -> None:
        self._reading = reading
        self._walk = walk
        self._done = [0] * len(reading.strands)
        self._turns = {
            node: (strand, turn)
            for strand, stages in enumerate(reading.strands)
            for turn, stage in enumerate(stages)
            for node in stage
        }

    def start(self, buffer: Buffer) -> None:
        """Loads the key and takes it apart into the declared words."""
        key = self._reading.key
        assert key is not None
        self._walk.load(key, buffer)
        for stage in self._reading.strands[0]:
            if stage[0].operands != (key,):
                break
            self.provide([self._reading.forms.atoms(stage[0])[0]])

    def provide(self, atoms: Iterable[int]) -> None:
        """Computes `atoms`, and whatever comes before them in their strands."""
        forms = self._reading.forms
        goals = [0] * len(self._done)
        for node in {forms.owner(atom) for atom in atoms if atom} - {self._reading.key}:
            strand, turn = self._turns[node]
            goals[strand] = max(goals[strand], turn + 1)
        for strand, goal in enumerate(goals):
            while self._done[strand] < goal:
                stage = self._reading.strands[strand][self._done[strand]]
                if strand:
                    self.provide(ZERO.union(*map(forms.inputs, stage)))
                self._walk.compute(stage)
                self._done[strand] += 1

    def store(self, slots: Sequence[Slot], backwards: bool) -> None:
        """`backwards` says that the slots lie in the order of decryption."""
        builder = self._walk.builder
        groups = self._groups(slots)
        for group in reversed(groups) if backwards else groups:
            self.provide(ZERO.union(*(form for slot in group for form in slot.bits)))
            builder.line.note = "lay out a round key and store it"
            wants = [slot.bits[: 8 * slot.address.size] for slot in group]
            for slot, value in zip(group, builder.demand(wants, group[0].site), strict=True):
                builder.line.emit_word(Kind.STORE, (value,), 0, address=slot.address)

    def _groups(self, slots: Sequence[Slot]) -> list[list[Slot]]:
        """The shortest runs of slots such that no word is split between two runs of one step."""
        forms = self._reading.forms
        words = [
            {(slot.step, forms.owner(atom)) for form in slot.bits for atom in form if atom}
            for slot in slots
        ]
        last_use = {word: index for index, each in enumerate(words) for word in each}
        groups: list[list[Slot]] = []
        end = -1
        for index, slot in enumerate(slots):
            if index > end:
                groups.append([])
            groups[-1].append(slot)
            end = max(end, *(last_use[word] for word in words[index]))
        return groups
