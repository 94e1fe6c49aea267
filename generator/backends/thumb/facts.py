"""What the generator knows about the Cortex-M cores, besides their instructions."""

from collections.abc import Iterator

from lwcgen.generator.backends.compiler_model import CompilerModel
from lwcgen.generator.backends.facts import (
    CpuFacts,
    FelicsFacts,
    Guard,
    InlineScrub,
    LlvmFacts,
    ModeFrames,
    ScrubCost,
)
from lwcgen.generator.backends.thumb.elf_attributes import for_any_arm_firmware
from lwcgen.generator.ir.costs import Multiplier, TargetInfo
from lwcgen.generator.options import Options
from lwcgen.generator.records import replace
from lwcgen.generator.synthesis.gates import Style
from lwcgen.toolchain.parts import core_of

_ARM = "defined(__arm__) && defined(__ARM_ARCH)"
_CORTEX_M = "defined(__ARM_ARCH_PROFILE) && __ARM_ARCH_PROFILE == 'M'"

_SCRUB = InlineScrub(
    condition=_CORTEX_M,
    read_stack_pointer="""
    uint8_t in_frame; /* so that the frame cannot have been left yet */

    __asm__ __volatile__("mov %0, sp" : "=l"(lowest), "=m"(in_frame) : : "memory");
""",
    register="r0",
    clear=r"""
        ".syntax unified \n"
        "mov r1, sp \n subs r0, r1, r0 \n movs r2, #0 \n movs r3, #0 \n"
        "1: push {r2, r3} \n subs r0, #8 \n bgt 1b \n"
        "mov sp, r1 \n"
        "movs r0, #0 \n movs r1, #0 \n mov r12, r0 \n mov lr, r0"
        : "+r"(lowest)
        :
        : "r1", "r2", "r3", "r12", "lr", "cc", "memory");
""",
)
_WITHOUT_FPU = """
#if !defined(__clang__) && defined(__ARM_FP) && __GNUC__ >= 9
#pragma GCC target("general-regs-only") /* or it would keep secrets in the FPU's registers */
#endif

"""

_LLVM = LlvmFacts(
    triple="thumbv6m-none-eabi",
    cpu_name=lambda _: "cortex-m0",
    scratch_registers=("r0", "r1", "r2", "r3", "r12", "lr"),
    # Tables in flash move with the code, so addresses relative to it suit every build.
    position_independent=True,
    reservable=("r9",),
    patch_object=for_any_arm_firmware,
)


def _compiler_flags(options: Options) -> tuple[str, ...]:
    return f"-mcpu={core_of(options.arch, options.mcu)}", "-mthumb"


def _guards(options: Options, prefix: str, tables_in_ram: bool) -> Iterator[Guard]:
    """Assembly is often built without the flags that C gets, and an object is built already."""
    if options.lang == "c":
        return
    thumb = 2 if options.arch == CORTEX_M3.name else 1
    yield Guard(
        f"{_ARM} && (__ARM_ARCH < 6 || __ARM_ARCH_ISA_THUMB < {thumb})",
        f"This file is for {options.arch}. Compile it with the CPU's flags "
        f"({' '.join(_compiler_flags(options))}), or generate the code again for this CPU.",
    )
    if thumb == 2 and not options.aligned:
        yield Guard(
            f"{_ARM} && __ARM_ARCH_ISA_THUMB == 2 && !defined(__ARM_FEATURE_UNALIGNED)",
            "This library makes unaligned accesses. Generate it with --aligned, or with --lang c.",
        )
    if options.lang == "llvm" and tables_in_ram:
        yield Guard(
            "defined(__arm__) && (defined(__PIC__) || defined(__ARM_RWPI))",
            f"{prefix}.o holds the addresses of its tables in RAM. Generate with --lang c.",
        )


CORTEX_M0 = CpuFacts(
    name="cortex-m0",
    family="Cortex-M",
    alignment=4,
    target_info=TargetInfo(
        Style(two_address=True, and_not=True, or_not=False, free_inversions=False),
        registers=8,
        register_bits=32,
        hosts_tables=True,
    ),
    multiplier=lambda _: Multiplier.LOW,  # the M3's `umull` ends early for small operands
    compiler=CompilerModel(
        word_bits=32,
        widest_bits=64,
        registers=6,
        free_registers=2,
        instruction_bytes=2,
        load_cycles=2,
        lookup_cycles=4,
        loop_cycles=6,
        save_cycles=3,
        return_cycles=3,
        return_address_bytes=0,
        copy_share=0.7,
        spill_share=1.1,
        shift_instructions=1,
        branches_on_bits=True,
        multiplies_when=_CORTEX_M,
    ),
    scrub_cost=ScrubCost(4, 42, 0.9, 20, 28, 24),
    scrub_code=_SCRUB,
    mode_frames=ModeFrames(word=4, small=40, loop=72),
    compiler_flags=_compiler_flags,
    assembly_module="thumb.cortex_m0",
    llvm=_LLVM,
    felics=FelicsFacts("ARM", "__thumb__"),
    reservable=range(4, 12),
    unused_by_gcc=dict.fromkeys(
        ("r8", "r9", "r10", "r11"), "defined(__OPTIMIZE_SIZE__) && !defined(__thumb2__)"
    ),
    guards=_guards,
    guards_check_flags=True,
    built_without_flags=f"{_ARM} && __ARM_ARCH == 4",
    has_execute_only=True,
)

CORTEX_M3 = replace(
    CORTEX_M0,
    name="cortex-m3",
    target_info=TargetInfo(
        Style(two_address=False, and_not=True, or_not=True, free_inversions=False),
        registers=12,
        register_bits=32,
        hosts_tables=True,
    ),
    compiler=CompilerModel(
        word_bits=32,
        widest_bits=64,
        registers=11,
        free_registers=3,
        instruction_bytes=3.3,
        load_cycles=1.6,
        lookup_cycles=2.2,
        loop_cycles=4,
        save_cycles=2,
        return_cycles=3,
        return_address_bytes=0,
        copy_share=0,
        spill_share=1.3,
        shift_instructions=0.4,
        multiplies_when=_CORTEX_M,
    ),
    scrub_cost=ScrubCost(4, 30, 0.75, 20, 28, 24),
    scrub_code=_SCRUB._replace(preamble=_WITHOUT_FPU),
    assembly_module="thumb.cortex_m3",
    llvm=_LLVM._replace(
        triple="thumbv7m-none-eabi", cpu_name=lambda _: "cortex-m3", optimisation_level=2
    ),
    felics=FelicsFacts("ARM", "__thumb2__"),
)
