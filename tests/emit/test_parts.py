"""--mcu: each part's instructions, timing and memories."""

import re

import pytest
from support.devices import sampled
from support.emitted import emit
from support.firmware import SELFTEST, instructions, library, program, returned, run

from lwcgen.dsl.errors import LwcgenError, UsageError
from lwcgen.toolchain.build import compile_text
from lwcgen.toolchain.cpus.avr.parts import needs_device_pack
from lwcgen.toolchain.parts import PARTS
from lwcgen.toolchain.platforms import platform_for
from lwcgen.toolchain.simulator import Buffer, Simulator

# 70 KB, in arrays that avr-gcc takes.
BALLAST = "".join(f"const char {name}[24000] __attribute__((progmem)) = {{1}};\n" for name in "abc")
KEEP_BALLAST = ("-Wl,--undefined=a",)
KEY = bytes.fromhex("9d4be1076ac3")
CLASSIC = [part for part in PARTS["avr"] if not needs_device_pack(part)]


def assert_agrees_with_avr_libc(part):
    facts = {
        "__AVR_ARCH__": part.core[3:],
        "__AVR_HAVE_8BIT_SP__": 0,
        "FLASHEND": part.flash_bytes - 1,
        "RAMSTART": part.ram_start,
        "RAMEND": part.ram_start + part.ram_bytes - 1,
    }
    checks = (f"#if {name} != {value}\n#error {name}\n#endif\n" for name, value in facts.items())
    compile_text("#include <avr/io.h>\n" + "".join(checks), platform_for("avr", part.name))


def test_the_compiler_agrees_with_a_part_of_each_classic_core():
    for part in {part.core: part for part in CLASSIC}.values():
        assert_agrees_with_avr_libc(part)


@pytest.mark.matrix
def test_the_compiler_agrees_with_every_classic_part():
    for part in CLASSIC:
        assert_agrees_with_avr_libc(part)


@pytest.mark.parametrize(
    ("arch", "mcu", "message"),
    [
        ("avr", "atxmega128a1", "--mcu atxmega128a1 is not supported"),
        ("cortex-m3", "rp2040", "--mcu rp2040 goes with --arch cortex-m0"),
        ("portable", "z80", "--arch portable takes no --mcu; leave out --mcu z80"),
        ("cortex-m4", None, "give --mcu cortex-m4 alone"),
    ],
)
def test_another_part_is_refused_by_name(tmp_path, arch, mcu, message):
    with pytest.raises(UsageError, match=re.escape(message)):
        emit(tmp_path, arch=arch, mcu=mcu)


@pytest.mark.parametrize(
    ("lang", "profile"), sampled([("asm", "speed")], ("asm", "c"), ("speed", "size"))
)
def test_an_attiny_gets_no_instruction_that_it_lacks(tmp_path, lang, profile):
    emitted = library("avr", lang, mcu="attiny85", profile=profile)
    image = program(tmp_path, emitted, SELFTEST, ["-Os"])
    used = {mnemonic for mnemonic, _ in instructions(tmp_path, image)}
    assert "rcall" in used
    assert not used & {"mul", "muls", "mulsu", "fmul", "call", "jmp", "elpm"}
    assert returned(image) == 0


@pytest.mark.parametrize(
    ("arch", "mcu"),
    [("msp430", "msp430f5528"), ("cortex-m3", "stm32f407vg"), ("cortex-m0", "samd21g18a")],
)
def test_predictions_hold_on_each_core(arch, mcu):
    emitted = library(arch, mcu=mcu, aligned=True)
    keys = Buffer(bytes(emitted.manifest.api.keys_bytes))
    with Simulator(emitted.objects().link()) as cpu:
        for name, cycles in emitted.manifest.predicted.cycles.items():
            measured = cpu.call(f"toy_{name}", Buffer(KEY), keys).cycles
            assert measured == pytest.approx(cycles, rel=0 if arch == "msp430" else 0.02)
        assert cpu.call("toy_selftest").returned == 0


@pytest.mark.parametrize(("arch", "mcu"), [("avr", "attiny45"), ("msp430", "msp430g2452")])
def test_a_parts_ram_is_the_default_budget(arch, mcu):
    with pytest.raises(LwcgenError, match=f"{mcu} has [0-9,]+ bytes of flash and 256 of RAM, and "):
        library(arch, "c", mcu=mcu, tables="ram", table_bits=8)


@pytest.mark.parametrize(
    ("lang", "profile", "baked"),
    sampled(
        [("asm", "speed", False), ("c", "speed", True)],
        ("asm", "c"),
        ("speed", "size"),
        (False, True),
    ),
)
def test_an_atmega2560_reads_its_tables_anywhere(tmp_path, lang, profile, baked):
    """The simulator enters with RAMPZ at random, and fails a call that changes it."""
    key = KEY if baked else None
    emitted = library("avr", lang, mcu="atmega2560", profile=profile, table_bits=8, key=key)
    behind = program(tmp_path, emitted, BALLAST + SELFTEST, ["-Os"], KEEP_BALLAST)
    boot = program(tmp_path, emitted, SELFTEST, ["-Os"], ["-Wl,--section-start=.text=0x3e000"])
    for image, lowest in ((behind, 70 * 1024), (boot, 0x3E000)):
        data = [at for name, at in image.symbols.items() if re.match("toy_.*(table|vectors)", name)]
        assert len(data) >= 3
        assert min(data) >= lowest
        with Simulator(image) as cpu:
            assert [cpu.call("main").returned for _ in range(4)] == [0] * 4


def test_the_header_names_the_flags_of_the_part(tmp_path):
    emitted = library("cortex-m0", mcu="samd21g18a", aligned=True)
    prose = " ".join(emitted.path("toy.h").read_text().replace("\n *", " ").split())
    flags = re.search(r"the CPU's \((.*?)\)", prose)[1].split()
    assert flags == ["-mcpu=cortex-m0plus", "-mthumb"]
    run("arm-none-eabi-gcc", *flags, "-c", *emitted.sources, folder=tmp_path)
