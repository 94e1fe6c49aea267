"""Chooses a scheme's layout, how its steps are tuned, and each primitive's share of the flash."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any

from lwcgen.dsl.schemes.planning.procedures import plan
from lwcgen.dsl.schemes.planning.program import Call, Run, Step
from lwcgen.dsl.schemes.scheme import Scheme
from lwcgen.dsl.schemes.trace import Primitive
from lwcgen.generator.analysis.interleaving import Interleaved
from lwcgen.generator.backends.assembly import target_for
from lwcgen.generator.backends.registry import environment_of
from lwcgen.generator.emit.request import Request
from lwcgen.generator.ir.weights import SMALLEST
from lwcgen.generator.options import Profile
from lwcgen.generator.outputs.schemes.assembly.glue import AssemblyGlue
from lwcgen.generator.outputs.schemes.builds import Build
from lwcgen.generator.outputs.schemes.c_glue import CGlue
from lwcgen.generator.outputs.schemes.linkage import Linkage
from lwcgen.generator.outputs.schemes.primitives import (
    Compile,
    Compiled,
    PrimitiveSearch,
    called_by,
    interleaved,
    layouts_of,
    with_shared_code,
)
from lwcgen.generator.outputs.schemes.steps import CompiledSteps, StepCompiler
from lwcgen.generator.outputs.schemes.tally import USUAL_LENGTHS, tally
from lwcgen.generator.records import replace
from lwcgen.generator.search.objective import WEIGHTS, Objective

_ATTEMPTS = 3  # with ever less room, since the size of a second entry is not known before
_INTERLEAVED_LIMB_BITS = 32  # narrower limbs rotate through the carry, wherever their bits lie


def best_build(request: Request[Any], compile_cipher: Compile) -> Build:
    """A part's flash and RAM are the budgets that the user did not give."""
    options, scheme = request.resolved, request.cipher
    objective = Objective.of(options)
    if (part := request.architecture.part(options.mcu)) is not None:
        flash, ram = options.max_flash or part.usable_flash_bytes, options.max_ram or part.ram_bytes
        objective = replace(objective, max_flash=flash, max_ram=ram)
    steps = StepCompiler(options, scheme.code)
    designs = [_Design(request, steps, {}, compile_cipher)]
    if steps.limb_bits == _INTERLEAVED_LIMB_BITS and (
        layouts := interleaved(designs[0].searches, steps.limb_bits)
    ):
        designs.append(_Design(request, steps, layouts, compile_cipher))
    builds = [build for design in designs for build in design.builds(objective)]
    if fitting := [each for each in builds if objective.fits(each.cost)]:
        return objective.ranked(fitting, lambda each: each.cost)[0]
    raise objective.refusal(min((each.cost for each in builds), key=objective.excess))


class _Design:
    """One layout of the primitives' blocks."""

    def __init__(
        self,
        request: Request[Any],
        steps: StepCompiler,
        layouts: Mapping[Primitive, Interleaved],
        compile_cipher: Compile,
    ) -> None:
        scheme: Scheme = request.cipher
        self._request, self._compiler, options = request, steps, request.options
        self._alignment = max(request.cpu.alignment, steps.limb_bits // 8)
        self._program = program = plan(
            scheme,
            self._alignment,
            layouts_of(layouts.values()),
            forward=options.only != "decrypt",
            backward=options.only != "encrypt",
            aligned_key=options.aligned and self._alignment == request.cpu.alignment,
        )
        self.searches = {
            each: PrimitiveSearch(request, each, program, layouts.get(each), compile_cipher)
            for each in called_by(program)
        }
        self._steps = cache(self._compile_steps)
        extra, weights = program.steps_of_pieces, WEIGHTS[options.profile]
        self._steps_of_pieces = steps.compile(extra, weights) if extra else None

    def builds(self, objective: Objective) -> Iterator[Build]:
        """The profile's own and, if that breaks a budget, others that may not."""
        own = self._tuned(objective.profile, objective.profile)
        yield own
        if objective.fits(own.cost):
            return
        yield self._tuned("size", "size")
        if objective.max_cycles or objective.max_ram:
            yield from (self._tuned(profile, profile) for profile in WEIGHTS)
        if budget := objective.max_flash:
            for share_out in (self._in_turn, self._alike):
                yield share_out(objective.profile, budget, self._steps("speed"))
                build = share_out(objective.profile, budget, self._steps("size"))
                yield from (build, self._with_faster_steps(build, budget))

    def _with_faster_steps(self, build: Build, budget: int) -> Build:
        """Spends the rest of the budget on the steps that gain the most for their bytes."""
        runs: Counter[Step] = Counter()
        for procedure in build.whole:
            for statement, times in tally(procedure, USUAL_LENGTHS).statements.items():
                if isinstance(statement, Run):
                    runs[statement.step] += times
        ranked = sorted(runs, key=lambda step: -runs[step] * self._compiler.gain_of_speed(step))

        @cache
        def with_fast(count: int) -> Build:
            steps = self._compiler.compile(self._program.steps, SMALLEST, ranked[:count])
            return self._build(steps, build.linkage.primitives)

        count = bisect_right(range(1, len(ranked)), budget, key=lambda n: with_fast(n).flash_bytes)
        return with_fast(count) if count else build

    def _in_turn(self, profile: Profile, budget: int, steps: CompiledSteps | None) -> Build:
        """Each primitive gets what the smallest of the later ones leave, the busiest first."""
        primitives = {each: search.best("size") for each, search in self.searches.items()}
        smallest = self._build(steps, primitives)
        for primitive in sorted(primitives, key=lambda each: -self._work(smallest, each)):
            others = sum(x.flash_bytes for each, x in primitives.items() if each is not primitive)
            room = budget - _without_primitives(smallest) - others
            for _ in range(_ATTEMPTS):  # its tables may need padding, which takes some of the room
                primitives[primitive] = self._within(primitive, profile, room)
                if self._build(steps, primitives).flash_bytes <= budget:
                    break
                room = primitives[primitive].flash_bytes - 1
        return self._build(steps, primitives)

    def _alike(self, profile: Profile, budget: int, steps: CompiledSteps | None) -> Build:
        """Instances of one cipher each get the whole room, since they may share their code."""
        smallest = self._build(
            steps, {each: search.best("size") for each, search in self.searches.items()}
        )
        if len(self.searches) < 2 or len({each.cipher.name for each in self.searches}) > 1:
            return smallest
        room = budget - _without_primitives(smallest)
        for _ in range(_ATTEMPTS):
            primitives = {each: self._within(each, profile, room) for each in self.searches}
            build = self._build(steps, primitives)
            if build.flash_bytes <= budget:
                break
            room = max(each.flash_bytes for each in primitives.values()) - 1
        return build

    def _within(self, primitive: Primitive, profile: Profile, room: int) -> Compiled:
        search = self.searches[primitive]
        smallest = search.best("size")
        return smallest if room <= smallest.flash_bytes else search.best(profile, room)

    def _work(self, build: Build, primitive: Primitive) -> int:
        return sum(
            times * build.linkage.callee(statement, procedure).cycles
            for procedure in build.whole
            for statement, times in tally(procedure, USUAL_LENGTHS).statements.items()
            if isinstance(statement, Call) and statement.primitive is primitive
        )

    def _tuned(self, of_steps: Profile, of_primitives: Profile) -> Build:
        primitives = {each: search.best(of_primitives) for each, search in self.searches.items()}
        return self._build(self._steps(of_steps), primitives)

    def _compile_steps(self, profile: Profile) -> CompiledSteps | None:
        steps = self._program.steps
        return self._compiler.compile(steps, WEIGHTS[profile]) if steps else None

    def _build(
        self, steps: CompiledSteps | None, primitives: Mapping[Primitive, Compiled]
    ) -> Build:
        request = self._request
        linkage = Linkage(
            request.prefix,
            request.cipher,
            self._program,
            self._alignment,
            request.options.aligned,
            steps,
            self._steps_of_pieces,
            with_shared_code(primitives),
        )
        options = request.resolved
        if options.lang != "asm" or options.scrub:  # only C clears every scratch register
            return Build(linkage, CGlue(linkage, request.cpu, options))
        control = target_for(options.arch, options.mcu, environment_of(options)).control()
        return Build(
            linkage,
            AssemblyGlue(linkage, control, options.profile == "speed" and not options.max_flash),
        )


def _without_primitives(build: Build) -> int:
    return build.flash_bytes - sum(each.flash_bytes for each in build.linkage.primitives.values())
