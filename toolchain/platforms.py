"""The CPUs that code can be built for and run on: their compilers and calling conventions."""

from dataclasses import dataclass, replace
from pathlib import Path

from lwcgen.dsl.errors import UsageError
from lwcgen.toolchain.parts import Part, part_named
from lwcgen.toolchain.tools import ARM_GCC, AVR_GCC, CLANG, HOST_CC, LLD, MSP430_GCC, Tool

SUPPORT = Path(__file__).parent / "support"


@dataclass(frozen=True, slots=True)
class Convention:
    register_bits: int
    arguments: tuple[tuple[str, ...], ...]  # each pointer or size: its registers, low part first
    result: tuple[str, ...]
    preserved: tuple[str, ...]
    scratch: tuple[str, ...]  # with the flags: what a function may assume nothing about
    zero: tuple[str, ...] = ()  # zero on entry, and again on return


@dataclass(frozen=True, slots=True)
class Platform:
    arch: str
    mcu: str | None
    convention: Convention
    compiler: Tool
    compile_flags: tuple[str, ...]
    linker: Tool
    link_flags: tuple[str, ...]
    libraries: tuple[str, ...] = ()
    runtime: tuple[Path, ...] = ()  # sources that stand in for a C library
    part: Part | None = None  # where the simulator has to be told its core and its memories

    @property
    def name(self) -> str:
        return self.mcu or self.arch

    @property
    def core(self) -> str:
        return self.part.core if self.part else self.arch

    @property
    def word_bytes(self) -> int:
        return self.convention.register_bits // 8


def _numbered(first: int, last: int) -> tuple[str, ...]:
    return tuple(f"r{number}" for number in range(first, last + 1))


def _one_each(registers: tuple[str, ...]) -> tuple[tuple[str, ...], ...]:
    return tuple((register,) for register in registers)


AVR_CONVENTION = Convention(
    register_bits=8,
    arguments=tuple(_numbered(low, low + 1) for low in (24, 22, 20, 18)),
    result=("r24", "r25"),
    preserved=(*_numbered(2, 17), "r28", "r29"),
    scratch=("r0", *_numbered(18, 27), "r30", "r31", "sreg", "rampz"),
    zero=("r1",),
)
MSP430_CONVENTION = Convention(
    16, _one_each(_numbered(12, 15)), ("r12",), _numbered(4, 10), (*_numbered(11, 15), "sr")
)
ARM_CONVENTION = Convention(
    32, _one_each(_numbered(0, 3)), ("r0",), _numbered(4, 11), (*_numbered(0, 3), "r12", "apsr")
)
# The host's driver passes these pseudo-registers on as C arguments.
HOST_CONVENTION = Convention(64, _one_each(_numbered(0, 3)), ("r0",), (), _numbered(0, 3))

MICROCONTROLLERS = ("avr", "msp430", "cortex-m3", "cortex-m0")
ARCHES = (*MICROCONTROLLERS, "portable")


def platform_for(arch: str, mcu: str | None = None) -> Platform:
    match arch:
        case "avr":
            return _avr(mcu or "atmega128")
        case "msp430":
            return _msp430(part_named(arch, mcu))
        case "cortex-m3" | "cortex-m0":
            return _cortex_m(arch, part_named(arch, mcu))
        case "portable" | "x86-64":
            return _host()
    raise UsageError(f"cannot build or run code for `{arch}`; only for {', '.join(ARCHES)}")


def _avr(mcu: str) -> Platform:
    cpu = (f"-mmcu={mcu}",)
    # The simulator loads the data itself, so libgcc's start-up loops are kept out of the figures.
    bare = ("-nostartfiles", "-Wl,--defsym=__do_copy_data=0,--defsym=__do_clear_bss=0")
    return Platform("avr", mcu, AVR_CONVENTION, AVR_GCC, cpu, AVR_GCC, (*cpu, *bare))


def _msp430(part: Part | None) -> Platform:
    script = ("-L", str(SUPPORT), "-T", str(SUPPORT / "msp430.ld"))
    with_clang = Platform(
        arch="msp430",
        mcu=part.name if part else None,
        convention=MSP430_CONVENTION,
        compiler=CLANG,
        compile_flags=("--target=msp430", "-nostdlibinc", "-isystem", str(SUPPORT)),
        linker=LLD,
        link_flags=script,
        runtime=(SUPPORT / "string.c", SUPPORT / "msp430_arithmetic.c"),
        part=part,
    )
    if not MSP430_GCC.find():
        return with_clang
    cpu = ("-mcpu=msp430", "-mhwmult=none")
    return replace(
        with_clang,
        compiler=MSP430_GCC,
        compile_flags=cpu,
        linker=MSP430_GCC,
        link_flags=(*cpu, "-nostartfiles", *script),
        runtime=(),
    )


def _cortex_m(arch: str, part: Part | None) -> Platform:
    mcu, cpu = part.name if part else None, (f"-mcpu={part.core if part else arch}", "-mthumb")
    link = (*cpu, "-nostdlib", "-L", str(SUPPORT), "-T", str(SUPPORT / "cortex_m.ld"))
    return Platform(
        arch, mcu, ARM_CONVENTION, ARM_GCC, cpu, ARM_GCC, link, ("-lc", "-lgcc"), part=part
    )


def _host() -> Platform:
    cpu = ("-fno-pie", "-fno-stack-protector", "-fno-asynchronous-unwind-tables")
    link = ("-static", "-nostdlib", "-Wl,--build-id=none", "-L", str(SUPPORT))
    return Platform(
        arch="portable",
        mcu=None,
        convention=HOST_CONVENTION,
        compiler=HOST_CC,
        compile_flags=(*cpu, "-U_FORTIFY_SOURCE"),
        linker=HOST_CC,
        link_flags=(*link, "-T", str(SUPPORT / "host.ld")),
        libraries=("-lgcc",),
        runtime=(SUPPORT / "string.c",),
    )
