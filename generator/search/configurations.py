"""The configurations of one direction: where tuning starts, and the steps that it may take.

A configuration is left out only if a pinned knob forbids it, or if it can change nothing for a
cipher of this kind. Whether it is any good is for the estimates to say.
"""

from collections.abc import Iterator
from typing import Any

from lwcgen.generator.analysis.traits import Purpose, Traits
from lwcgen.generator.backends.facts import cpu_facts
from lwcgen.generator.ir.costs import Costs
from lwcgen.generator.ir.nodes import Kind
from lwcgen.generator.ir.weights import FASTEST
from lwcgen.generator.lowering.configuration import Configuration, Technique
from lwcgen.generator.options import Options
from lwcgen.generator.options.knobs import table_knob
from lwcgen.generator.records import replace
from lwcgen.generator.search import margins

Change = dict[str, Any]  # new values for fields of a `Configuration`

BYTE, NIBBLE = 8, 4


def compactness(options: Options, costs: Costs, config: Configuration) -> bool | None:
    """Whether a direction loops over its cells, or None if both ways are to be tried."""
    if options.technique is not None:
        return options.technique == "compact"
    is_free = options.unroll is None and config.technique is not Technique.SLICED
    return None if is_free and costs.weights != FASTEST else False


def plainest(options: Options) -> Configuration:
    """The configuration that takes the least work to lower."""
    technique = _pinned_technique(options) or Technique.WORDS
    bits = (options.table_bits or BYTE) * _allows_tables(options)
    return Configuration(
        technique, bits, as_written=True, share_tables=options.share_tables != "no"
    )


def _allows_tables(options: Options) -> bool:
    if options.tables is None and cpu_facts(options.arch).may_have_cache:
        return table_knob(options) is not None
    return options.tables != "none"


def _pinned_technique(options: Options) -> Technique | None:
    """Compact code is a way to roll, and may be lowered by any technique."""
    return None if options.technique in (None, "compact") else Technique(str(options.technique))


class ConfigurationSpace:
    def __init__(self, options: Options, traits: Traits, costs: Costs, keyed: bool) -> None:
        self._options, self._traits, self._keyed = options, traits, keyed
        self._limb_bits = costs.limb_bits
        self._for_speed, self._for_size = costs.weights == FASTEST, costs.weights.favours_size
        # Where a rotation is free, a table of its own would only take a register for its address.
        self._rotates_freely = costs.of_shift(Kind.ROTL, 1, costs.limb_bits // 2) < costs.step
        self._table_bits = plainest(options).table_bits

    @property
    def has_pinned_loop(self) -> bool:
        return isinstance(self._options.unroll, int)

    def starts(self) -> list[Configuration]:
        """A plain configuration for each technique, or for the one that is pinned."""
        pinned = _pinned_technique(self._options)
        configs = [x for x in dict.fromkeys(self._techniques()) if pinned in (None, x.technique)]
        configs = list(filter(self._suits_the_trace, configs)) or configs
        if pinned is Technique.TABLES:
            configs = configs or [self._tables()]
        configs = configs or [Configuration(pinned or Technique.WORDS, self._table_bits)]
        return [each for config in configs for each in self._obeying(config)]

    def _suits_the_trace(self, config: Configuration) -> bool:
        if self._traits.purpose is Purpose.WORDS:
            return config.technique is Technique.WORDS
        return config.layered or self._traits.purpose is Purpose.ANY

    def _techniques(self) -> Iterator[Configuration]:
        """The likeliest winners come first, so that they set the bound for the others."""
        traits, bits, small = self._traits, self._table_bits, self._for_size
        tables = self._tables()
        if traits.in_slices and self._options.table_bits is None:
            yield Configuration(Technique.WORDS, 0, packed=False)
            if bits and traits.mixes_bits:
                linear = replace(tables, table_bits=NIBBLE if small else bits, early_keys=False)
                yield replace(linear, as_written=True, circuits=True, packed=False, fused=True)
        yield Configuration(Technique.WORDS, tables.table_bits if traits.cell_bits else bits)
        if bits and small and 0 < traits.cell_bits < self._limb_bits == BYTE:
            yield replace(tables, packed=False, linear_tables=False)  # for loops over cells
        if bits and (traits.cell_bits or traits.mixes_bits):
            yield tables
        if bits and not (small or self._for_speed) and 0 < 2 * traits.cell_bits <= bits:
            yield replace(tables, table_bits=self._options.table_bits or traits.cell_bits)
        if bits and not (small or self._for_speed) and 2 * traits.cell_bits > bits:
            yield replace(tables, fused=False)  # wide cells may make fused tables far too large
        if bits and traits.mixes_bits and (traits.word_operations or small):
            yield replace(tables, as_written=True, fused=True)
        if traits.cell_bits:
            # Layouts are slow to compare for a dense linear layer, so there they come second.
            sliced = Configuration(Technique.SLICED, bits, drifting=not traits.mixes_bits)
            yield replace(sliced, early_keys=None) if self._mixes_cells else sliced
        if traits.cell_bits and bits and not traits.in_slices:
            yield Configuration(Technique.WORDS, 0)

    @property
    def _mixes_cells(self) -> bool:
        """Whether a key is much dearer to the schedule on one side of the linear layer."""
        return self._traits.fan_in > 1

    def _tables(self) -> Configuration:
        options, bits, cell_bits = self._options, self._table_bits, self._traits.cell_bits
        shared = {"yes": True, "no": False, None: not self._for_speed or self._rotates_freely}
        tables = Configuration(Technique.TABLES, bits, share_tables=shared[options.share_tables])
        if not self._for_size:
            return tables
        tables = replace(tables, table_bits=options.table_bits or min(bits, cell_bits or NIBBLE))
        return replace(tables, fused=False, early_keys=None) if cell_bits else tables

    def _obeying(self, config: Configuration) -> Iterator[Configuration]:
        """`config` under the pinned knobs, and any sibling that may obey them where it cannot."""
        options = self._options
        if options.share_tables == "no":
            config = replace(config, share_tables=False)
        yield config
        if (
            config.technique is Technique.SLICED
            and config.drifting
            and isinstance(options.unroll, int)
        ):
            yield replace(config, drifting=False)
        has_only_linear_tables = config.technique is Technique.TABLES and not self._traits.cell_bits
        if has_only_linear_tables and table_knob(options):
            yield replace(config, forced_tables=True)

    def neighbours(self, config: Configuration, length: int) -> Iterator[list[Change]]:
        """For each field in turn, the other values to try. `length` is that of the line."""
        traits, cell_bits, small = self._traits, self._traits.cell_bits, self._for_size
        sliced, tables = config.technique is Technique.SLICED, config.technique is Technique.TABLES
        is_slow = small and length > margins.LONGEST_TUNED_FULLY
        if tables and cell_bits and not (is_slow or config.circuits):
            early = [{"fused": False, "early_keys": True}] if self._keyed and not small else []
            yield [{"fused": not config.fused}, *early]
        if self._has_pairings(config):
            yield [{"pairing": 2}, {"pairing": 4}, {"pairing": 8}]
        may_narrow = config.table_bits and not (self._options.table_bits or self._for_speed)
        has_joint_index = 0 < 2 * cell_bits <= BYTE or (tables and not cell_bits)
        if not sliced and may_narrow and has_joint_index:
            yield [{"table_bits": cell_bits or NIBBLE}]
        if not sliced and min(traits.narrowest, cell_bits or traits.narrowest) < self._limb_bits:
            yield [{"packed": not config.packed, "pairing": 1}]
        if tables and small and config.layered and traits.mixes_bits:
            yield [{"linear_tables": not config.linear_tables}]
        if tables and not (self._rotates_freely or small or self._options.share_tables):
            yield [{"share_tables": not config.share_tables}]
        if sliced and self._keyed and not self._mixes_cells:
            yield [{"early_keys": True}]
        if self._keyed and not self._for_speed:
            yield [{"merged_constants": False}, {"streamed_keys": False}]

    def _has_pairings(self, config: Configuration) -> bool:
        has_pairs = config.packed and 0 < 2 * self._traits.cell_bits <= self._limb_bits
        is_tabled = config.technique is Technique.TABLES and config.layered
        return has_pairs and is_tabled and not self._for_size

    def has_dense_pairings(self, config: Configuration) -> bool:
        """Whether the choice of the cells that share a limb changes a dense linear layer."""
        return self._traits.mixes_bits and self._has_pairings(config)

    def neighbours_backwards(self, config: Configuration) -> Iterator[list[Change]]:
        """As `neighbours`, for the fields that the opposite direction may want otherwise."""
        if config.technique is Technique.TABLES and self._traits.cell_bits and not config.circuits:
            yield [{"fused": not config.fused}]
        if config.layered and self._keyed and config.early_keys is not None:
            unfused = {"fused": False} if config.technique is Technique.TABLES else {}
            yield [{**unfused, "early_keys": not config.early_keys}]
        if not config.merged_constants or (not config.streamed_keys and self._for_size):
            yield [{"merged_constants": True, "streamed_keys": True}]

    def companions(self, config: Configuration) -> list[Configuration]:
        """Neighbours that join `config` if they score better, since it may still beat them."""
        is_fused = config.technique is Technique.TABLES and config.layered and config.fused
        if is_fused and self._traits.mixes_bits and not (self._for_size or self._for_speed):
            # The steps of a linear layer may need far fewer tables one by one than all at once.
            return [replace(config, as_written=True, pairing=1)]
        # The size of a loop over a matrix's columns is hard to estimate.
        keeps_matrices = config.technique is Technique.SLICED or not config.layered
        may_be_serial = keeps_matrices and self._traits.has_matrix and self._for_size
        return [replace(config, serial=True)] if may_be_serial and not config.serial else []


def sharing_pairs(
    config: Configuration, for_size: bool
) -> Iterator[tuple[Configuration, Configuration]]:
    """Configurations for the two directions that may add the round keys at the same point."""
    late = replace(config, early_keys=False)
    if for_size and config.has_circuits and not config.layered:
        # A circuit and its inverse would put different inversions into the keys.
        apart = replace(late, merged_constants=False, packed=False)
        yield from ((late, late), (apart, apart))
    elif config.early_keys is None and (config.technique is Technique.SLICED or not config.fused):
        yield config, config
    elif not config.layered:
        yield late, late
    else:
        early = replace(config, early_keys=True, fused=False)
        yield from ((late, late), (late, early), (early, late))
