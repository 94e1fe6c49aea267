"""The record that describes a CPU to the generator. Each CPU's `facts.py` fills it in.

Shared code asks the record, and never compares the names of CPUs. Loading a record imports no
back end.
"""

from collections.abc import Callable, Iterable, Mapping
from functools import cache
from importlib import import_module
from typing import NamedTuple

from msgspec import Struct

from lwcgen.dsl.errors import UsageError
from lwcgen.generator.backends.compiler_model import CompilerModel
from lwcgen.generator.ir.costs import Multiplier, TargetInfo
from lwcgen.generator.options import Options
from lwcgen.generator.options.architectures import ARCHITECTURES
from lwcgen.toolchain.parts import Part, core_of


class ScrubCost(NamedTuple):
    """An estimate of what scrubbing adds to a function in C or LLVM."""

    word_bytes: int
    cycles: int
    cycles_per_byte: float  # of the stack that is cleared
    code_bytes: int  # in each function
    shared_bytes: int  # of the routine that all functions call
    stack_bytes: int  # for the call of the function that does the work, and of that routine


class InlineScrub(NamedTuple):
    """The C text, with inline assembly, that `templates/c/scrub.c.j2` puts together.

    The texts of several lines start with a line break, which the template drops.
    """

    condition: str  # for the preprocessor: the compiler builds for this CPU
    read_stack_pointer: str  # statements that set `lowest`
    register: str  # where `clear` expects `lowest`
    clear: str  # the inside of an `asm` that clears the stack down to there, and the registers
    preamble: str = ""


class ModeFrames(NamedTuple):
    """Bounds in bytes on the frames of the modes, with the return address.

    `tests/emit/test_stack.py` checks them against real builds.
    """

    word: int
    small: int  # of a function that checks its arguments, or scrubs, and calls another
    loop: int  # of a mode's loop: every register that it has to save, and a few spills
    spills_bytes: bool = True  # an unrolled copy may keep each byte in a stack word of its own
    # The words that a mode clears below its frame. They must hold its helpers' frames, and all the
    # registers that a core function saves, in which the mode may have had secrets.
    margin: int = 12


class LlvmFacts(NamedTuple):
    """How LLVM is asked to compile for a CPU."""

    triple: str
    cpu_name: Callable[[Part | None], str]
    scratch_registers: tuple[str, ...]  # those that scrubbing clears
    vector_registers: tuple[str, ...] = ()  # likewise, of two words each
    features: tuple[str, ...] = ()  # on top of those of the CPU's name
    abi: str = ""  # if the triple does not settle it
    compiler: CompilerModel | None = None  # if LLVM needs other shapes of code than C compilers
    # A plan is optimised already. On many CPUs LLVM's passes over the IR would add
    # multiplications, calls of memset and branches on secrets, so 0 runs only the code generator.
    optimisation_level: int = 0
    position_independent: bool = False  # with the tables in flash
    position_independent_data: bool = False  # with the tables in RAM
    reservable: tuple[str, ...] = ()
    flash_address_space: int = 0
    stack_pointer_is_free: bool = False  # it points at the first free byte, not the last in use
    rotates_through_flag: bool = False  # a rotation to the right leaves a bit of data in a flag
    patch_object: Callable[[bytes], bytes] = bytes


class Guard(NamedTuple):
    """An `#error` in the header, which stops a build that would link and then go wrong."""

    condition: str  # for the preprocessor
    message: str


class HeaderNotes(NamedTuple):
    """What the header's comment says only for this CPU."""

    building: str = ""
    interrupts: str = ""
    timing: str = ""
    static_writes: str = ""  # ends the sentence "... and writes no static memory"
    scrubbed_cpu: str = "this CPU"  # the one on which C can clear every scratch register


class FelicsFacts(NamedTuple):
    """How the FELICS benchmarking framework builds for a CPU."""

    device: str  # FELICS's name for it
    macro: str  # the compiler's
    entry_adapter: str = ""  # assembly that converts FELICS's calling convention to ours
    cores: tuple[str, ...] = ()  # if given, only code for these runs on FELICS's part
    part: str = ""  # the name of that part
    # If scenario 2 keeps round keys in program memory: a part whose code reads them through the
    # pointer that it is given.
    flash_keys_part: str | None = None


class CpuFacts(Struct, frozen=True, eq=False, kw_only=True):
    """Everything that the generator knows about one value of --arch, besides its back end.

    The functions among the fields take options whose part and language are filled in.
    """

    name: str
    family: str  # for messages
    alignment: int  # what --aligned promises, in bytes
    target_info: TargetInfo
    target_info_for_size: TargetInfo | None = None  # if short encodings make that another CPU
    multiplier: Callable[[str], Multiplier]  # given the part's core
    compiler: CompilerModel
    scrub_cost: ScrubCost
    scrub_code: InlineScrub | str  # a string names a template that has the whole code
    mode_frames: ModeFrames
    compiler_flags: Callable[[Options], tuple[str, ...]]  # that tell GCC the part
    assembly_module: str | None = None  # under `backends/`, with a `target(mcu, environment)`
    llvm: LlvmFacts | None = None
    felics: FelicsFacts | None = None
    arduino_architecture: str = "*"

    # If cores differ in more than timing: the facts for one of them, given its name.
    for_core: Callable[[str], "CpuFacts"] | None = None

    # --reserve takes a letter and a number. Only what functions have to preserve can be spared.
    reservable: range = range(0)
    register_letter: str = "r"
    llvm_register_names: Mapping[str, str] = {}  # where they differ
    register_type: str = "unsigned"  # the C type of a variable that fills one
    clang_can_reserve: bool = True
    # Where GCC never uses a register, but would save and restore a global variable in it.
    unused_by_gcc: Mapping[str, str] = {}  # a condition for the preprocessor, by register

    # The header's guards, given the options, the prefix, and whether the tables lie in RAM.
    guards: Callable[[Options, str, bool], Iterable[Guard]] = lambda *_: ()
    guards_check_flags: bool = False  # outside C, they stop a build without `compiler_flags`
    built_without_flags: str = ""  # for the preprocessor: no flag has told the compiler a CPU
    header_notes: Callable[[Options], HeaderNotes] = lambda _: HeaderNotes()
    # The C library may not know the part, so the self-test reads its flash without it.
    avoids_device_headers: Callable[[Options], bool] = lambda _: False

    far_flash_cores: tuple[str, ...] = ()  # their flash is larger than a pointer reaches
    may_have_cache: bool = False  # so tables are used only on request
    is_hosted: bool = False  # the code runs under an operating system, never as firmware
    has_kernels: bool = False  # the library has calls for many blocks, and in C vector kernels
    has_execute_only: bool = False  # code may load literals from its own section, unless asked


@cache
def cpu_facts(arch: str, mcu: str | None = None) -> CpuFacts:
    """Loads the record that the line of `arch` in `ARCHITECTURES` names, for the part `mcu`."""
    cpus = {name: each.facts for name, each in ARCHITECTURES.items() if each.facts}
    if arch not in cpus:
        raise UsageError(f"cannot generate code for the CPU `{arch}`; only for {', '.join(cpus)}")
    module, _, name = cpus[arch].partition(":")
    facts: CpuFacts = getattr(import_module(f"{__package__}.{module}"), name)
    return facts.for_core(core_of(arch, mcu)) if facts.for_core and mcu else facts


def all_cpus() -> list[CpuFacts]:
    return [cpu_facts(name) for name, each in ARCHITECTURES.items() if each.facts]
