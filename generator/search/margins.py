"""Every number by which the search prunes.

A margin is the factor by which an estimate may trail the best one and still turn out to win. The
measurements below are from the scoreboard's ciphers on AVR, MSP430 and Cortex-M3. A number without
one is a compromise between time and the figures, and `make figures` shows what changing it does.
"""

from typing import NamedTuple

from lwcgen.generator.ir.weights import BALANCED, FASTEST, SMALLEST, THRIFTY
from lwcgen.generator.options import Profile

# Tuning


class TuningMargins(NamedTuple):
    tables: float  # for a configuration whose tables or layouts are still to be tuned
    others: float
    pairing: float  # for a tuned direction, before it is paired with the other


# For speed, tuning gained up to 1.54 times on tables, and up to 1.17 times on anything else.
TUNING: dict[Profile, TuningMargins] = {
    "speed": TuningMargins(1.5, 1.3, 1.25),
    "balanced": TuningMargins(1.7, 1.5, 1.7),
    "size": TuningMargins(1.4, 1.4, 1.4),
}
DENSE_PAIRING = 1.9  # before a dense linear layer, other pairs of cells have gained up to 1.83
LONG_PERIOD = 2.2  # halving the period of a layout has gained up to 2.1 in flash times cycles
SLOW_TUNING = 1.2  # for size, for a long line whose order of evaluation has been tuned already
BUDGET_PAIRING = 1.7  # for speed under a budget, which may rule out the leaders
CIRCUIT_SEARCH = 1.3  # for a direction with quickly found circuits, before better ones are sought
MISFIT_STYLE = 2  # of the first schedule's bytes; its style has taken 8 times them for another
PAIRING_NOISE = 1.01  # smaller gains from other pairs of cells have turned out from -13% to +9%
SIZE_NOISE = 1.005  # a smaller gain in estimated size is no reason to change a configuration

# Refinement


class Limit(NamedTuple):
    """Which candidates go on to the next stage."""

    margin: float
    most: int  # not counting those that turn out to break a budget


# Compiled cycles were 0.79 to 1.34 times the estimate, and nine in ten were 0.95 to 1.2 times it.
LOWERED: dict[Profile, Limit] = {
    "speed": Limit(1.25, 5),
    "balanced": Limit(1.45, 4),
    "size": Limit(1.45, 4),
}
PROBED: dict[Profile, Limit] = {"speed": Limit(1.04, 2), "balanced": Limit(1.2, 2)}
COMPILED: dict[Profile, Limit] = {
    "speed": Limit(1.01, 1),
    "balanced": Limit(1.15, 2),
    "size": Limit(1.7, 4),  # what outlining shares has made up for as much as 1.63
}
OUTLINED = Limit(1.04, 2)
CLOSE_ROLLING = 1.03  # for size; rounds 1% larger with no loop over cells have ended 11% smaller
SECOND_SCHEDULE = 1.1  # for size; a design with two that trailed one with one by more never won
TINY = Limit(1.15, 12)  # at least, for code so small that it is built at once
TINY_BYTES = 200

# Budgets: the factors by which a figure may be off, when deciding what may fit

LOWERED_ERROR = 1.4
COMPILED_ERROR = 1.25
CALIBRATED_ERROR = 1.02  # once another rolling of the same design has been linked
USUAL_LEAN_GAIN = 1.02  # the flash that compiling again with `LEAN` weights may be expected to save
MOST_LEAN_GAIN = 1.08  # the most that it has saved
OUTLINED_ERROR = 1.08
OUTLINED_BYTES = 32  # that it may be off in any case; the last step has saved 24 of 186
CYCLES_ERROR = 1.03  # code that is slower than its estimate by more than this is ranked anew
WORTH_REPORTING = 1.03  # what tables must gain, before the summary says that they would
WORTH_PAIRING = 1.25  # what two blocks in a call must gain, for a second copy of the rounds
CRAMPED = 1.12  # what a budget may cost the winner before designs for less flash are tried

# Estimates

# Flash and cycles after linking with these weights, relative to the functions compiled apart.
LINK_EFFECTS = {
    FASTEST: (1, 1),
    BALANCED: (0.92, 1),
    THRIFTY: (0.85, 1.05),
    SMALLEST: (0.8, 1.2),
}
SHARED_IF_ALIKE = 0.1  # of the code of two directions that are rolled in the same way
SHARED_PART = 0.85  # of a step that recurs, which outlining keeps only once
CALL_STEPS = 5  # instructions to call an outlined step, and to bring its operands
ROLLING_ERROR = 1.3  # of the estimated bytes of one rolling, against another of the same function
UNROLLING_GAIN = 0.1  # of a function's cycles, beyond the loop overhead that its estimate shows
SPILL_DOUBT = 0.8  # of the estimated cycles of spills, which may be five times too high
WORTH_MEASURING = 0.2  # of a function's cycles; if more is in doubt, it is compiled
MOSTLY_SPILLS = 0.4  # with more in doubt, it is compiled even if it would only have trailed
SAMPLING_ERROR = 0.6  # of the cycles that are projected from one sixteenth of a cipher
LONGEST_SAMPLE = 0.6  # of a cipher; by then most of the lowering is done anyway
INNER_ROUNDS = 4  # loops inside a round may shrink its code by this factor
TERMS_PER_GATE = 10  # of an S-box's algebraic normal form, in its best circuit, at most
COPIES_PER_GATE = 0.3  # on a CPU whose instructions overwrite an operand

# Effort: in operations of the IR, unless a comment gives another unit

SHORT_TRACE = 50  # nodes; so small a cipher is tuned for every profile, whichever is asked
TEMPORARIES = 3  # registers that a round needs beside its state
NESTED_STEPS = (1, 2, 4)  # in a pass of a loop within a round
SHORTEST_NEST = 60  # a shorter round gets no such loop, unless for size
NESTED_SHARE = 0.8  # of the code, that such loops may leave
LONGEST_HOMED = 2000  # a round whose state may stay in the block
MOST_LANE_LOOPS = 3  # within a round whose state stays in the block
WORTH_ROLLING_AROUND = 0.85  # of the code, which loops outside the rounds must leave at most
WORTH_GROUPING = 0.9  # of the rolled code, which bringing look-ups together must leave at most
UNROLL_FACTORS = (2, 3, 4, 6, 8)
LONGEST_UNROLLED_BODY = 450
LONGEST_STRAIGHT_LINE = 5000  # a longer one is compiled only if its loop costs `LOOP_WORTH_LOSING`
LOOP_WORTH_LOSING = 1.02
LONGEST_ESTIMATED = 600  # what is longer once rolled is priced by its length alone,
UNROLLED_SHARE = 0.6  # if rolling has left this much of it
LONGEST_ROLLED_TWICE = 40_000
LONGEST_TUNED_FULLY = 5000  # for size, whose estimates are slow
QUICK_BYTES = 400  # so little code is compiled whatever its estimate
TOO_SMALL_FOR_CELL_LOOPS = 40  # instructions
SCHEDULE_STYLES = 3  # tried on a design that is compiled
COMPILED_SCHEDULES = 2
CROWDED_BITS = 512  # of live values, beyond which a schedule parks some in the expanded key
OUTLINING_EFFORT = 40  # outlining a function takes about as long as compiling it so many times
