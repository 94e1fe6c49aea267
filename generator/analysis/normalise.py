"""Normalises the traces of a cipher, in each of the ways that the search should try."""

from collections.abc import Iterator, Sequence
from itertools import chain, starmap
from operator import is_not
from typing import NamedTuple

from lwcgen.dsl import Cipher
from lwcgen.dsl.inverse.rewinding import rewind
from lwcgen.dsl.inverse.tweaks import with_tweak_rewound
from lwcgen.dsl.ir import Node, Op, Routine
from lwcgen.generator.analysis.analyses import DECRYPTION, ENCRYPTION, Analyses, RunningKey
from lwcgen.generator.analysis.cones import WIDEST_SEARCHED, has_long_formula, linearise, tabulate
from lwcgen.generator.analysis.forms import is_affine
from lwcgen.generator.analysis.interleaving import interleave
from lwcgen.generator.analysis.lanes import narrow_forms
from lwcgen.generator.analysis.masks import with_masks_as_operands
from lwcgen.generator.analysis.shift_registers import ShiftRegisters
from lwcgen.generator.analysis.traits import Purpose, shuffles_slices
from lwcgen.generator.ir.costs import Costs
from lwcgen.generator.options import Options
from lwcgen.generator.options.knobs import table_knob
from lwcgen.generator.timing import timed

_WIDEST_CELL = 8
# Slices this narrow leave much of a limb empty, and hold so few S-boxes that tables are soon made.
_NARROW_SLICE = 16

Traces = tuple[tuple[Node, ...], Sequence[Routine]]  # a schedule, and the routines that read it


class _Form(NamedTuple):
    traces: list[Traces]
    purpose: Purpose = Purpose.ANY


def analyse(
    cipher: Cipher, wanted: Sequence[int], options: Options, costs: Costs | None = None
) -> Iterator[Analyses]:
    """The cipher with its formulas as they are, and with those that are S-boxes as tables.

    Given the `costs` of a CPU, its shift registers take as many steps at once as may suit that.
    """
    routines = [cipher.encryption, *([with_tweak_rewound(cipher)] if DECRYPTION in wanted else [])]
    text, updates = cipher.source.text, cipher.history.updates
    if options.schedule != "on-the-fly" or cipher.key is None:
        for form in _for_knobs([(cipher.schedule, routines)], options, costs):
            yield Analyses(*form.traces[0], text, (), updates, form.purpose)
        return

    saved: list[Node] = [cipher.key]
    traces: list[Traces] = [(cipher.schedule, [cipher.encryption])]
    if DECRYPTION in wanted:
        rewound = rewind(cipher, routines[DECRYPTION])
        saved.append(rewound.saved)
        traces.append((rewound.schedule, [rewound.decryption]))
    for each, purpose in _for_knobs(traces, options, costs):
        running = [
            RunningKey(node, schedule, routine)
            for node, (schedule, (routine,)) in zip(saved, each, strict=True)
        ]
        yield Analyses(cipher.schedule, routines, text, running, updates, purpose)


def repacked(analyses: Analyses, costs: Costs) -> Iterator[Analyses]:
    """The cipher with its bits in other words, in each way that may pay at these costs.

    A decryption that gains nothing by that, as one with a dense linear layer, is left out.
    """
    if analyses.running or analyses.is_vast(ENCRYPTION):
        return
    with timed("analyse"):
        traces = analyses.schedule, tuple(analyses.routines)
        forms = [*filter(None, [interleave(traces, costs)]), *narrow_forms(traces, costs)]
    yield from starmap(analyses.rewritten, forms)


def _for_knobs(traces: list[Traces], options: Options, costs: Costs | None) -> Iterator[_Form]:
    """Rewrites the traces. Rewrites that seldom pay are made only if a pinned knob needs them."""
    wants_sboxes = options.technique == "sliced" or table_knob(options) is not None
    with timed("analyse"):
        plain: list[Traces] = [linearise(*each) for each in traces]
    # These knobs speak of the spec's own rounds, cells and S-boxes.
    keeps_steps = wants_sboxes or isinstance(options.unroll, int) or options.technique == "compact"
    if costs and not keeps_steps:
        with timed("analyse"):
            found = [ShiftRegisters(*each) for each in plain]
            paces = found[0].paces(costs)
            merged: list[list[Traces]] = [[each.merged(pace) for each in found] for pace in paces]
        if found[0].is_bit_serial:
            yield from map(_Form, merged)
            return
    else:
        merged = []
    for form in _rewritten(plain, wants_sboxes):
        if isinstance(options.unroll, int):
            masked: list[Traces] = [
                (keys, list(map(with_masks_as_operands, routines)))
                for keys, routines in form.traces
            ]
            yield form._replace(traces=masked)
        else:
            yield form
    yield from map(_Form, merged)


@timed("analyse")
def _rewritten(plain: list[Traces], wants_sboxes: bool) -> list[_Form]:
    """The traces with their formulas kept, with them as tables, or both."""

    def parts(given: list[Traces]) -> list[object]:
        return [part for schedule, routines in given for part in (schedule, *routines)]

    widths = [node.width for node in _nodes(plain) if _is_gate(node)]
    if not widths:
        return [_Form(plain)]
    # Logic on whole words is sliced already, and mostly well. But only S-boxes can drift.
    is_long = (has_long_formula(routine) for _, routines in plain for routine in routines)
    is_good = min(widths) > _WIDEST_CELL and not wants_sboxes and not any(is_long)
    if is_good and max(widths) > _NARROW_SLICE and not shuffles_slices(plain[0][1][0]):
        return [_Form(plain)]
    tabled: list[Traces] = [tabulate(*each) for each in plain]
    is_changed = any(map(is_not, parts(tabled), parts(plain)))
    is_kept = is_good or not _is_complete(tabled)
    return [_Form(plain)] * is_kept + [
        _Form(tabled, Purpose.LAYERS if is_good else Purpose.ANY)
    ] * is_changed


def _nodes(traces: list[Traces]) -> Iterator[Node]:
    for schedule, routines in traces:
        yield from chain(schedule, *(routine.nodes for routine in routines))


def _is_gate(node: Node) -> bool:
    return node.op in (Op.AND, Op.OR) and not is_affine(node)


def _is_complete(tabled: list[Traces]) -> bool:
    """Whether all formulas have become S-boxes so small that nothing is lost with them."""
    return not any(
        _is_gate(node) or (node.op is Op.LOOKUP and node.operands[0].width > WIDEST_SEARCHED)
        for node in _nodes(tabled)
    )
