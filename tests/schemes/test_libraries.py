"""Generated libraries do what the interpreter does, at the figures that they state."""

import subprocess
from random import Random

import pytest
from support.emitted import TOY
from support.scheme_libraries import Library
from support.schemes import BUNDLED, OTHERS, scheme

from lwcgen.dsl.errors import LwcgenError, UsageError
from lwcgen.dsl.loading import load_any
from lwcgen.dsl.schemes.paths import unmet_requirement
from lwcgen.dsl.schemes.sanity import telling_lengths
from lwcgen.generator.emit.request import make_request
from lwcgen.generator.options import Options
from lwcgen.generator.outputs.schemes.tally import USUAL_LENGTHS
from lwcgen.generator.pipeline import prepare
from lwcgen.generator.regeneration import find_earlier
from lwcgen.toolchain.simulator import Buffer

CPUS = ("avr", "msp430", "cortex-m0", "cortex-m3", "rv32")
QUICK = {"technique": "words", "unroll": 1, "tables": "flash", "profile": "speed"}

# It has a limit, a length as a word, strings that are joined, a division, and a key that varies.
AWKWARD = """\
scheme awkward
use E = "toy.lwc"
byteorder big
key K: u8[6]
nonce N: u8[3]
tag T: u8[3]

seal(A, P) {
    require len(P) <= 300, "A message has at most 300 bytes."
    let Y = E(K ^ (N ++ N), u32(len(P) * 5 + len(A) % 3))
    for a in blocks([len(A) / 7 % 256] ++ A, 3) {
        Y = E(K, Y ^ (a ++ [0x80]) as u32)
    }
    for p in blocks(P, 3) {
        p ^= Y
        Y = E(K, Y + p as u32)
    }
    T = bytes(Y)[0..3]
}
"""
MAC = """\
scheme chained
use E = "toy.lwc"
byteorder little
key K: u8[6]
tag T: u32

mac(M) {
    let X: u32 = 1
    let front, last = split_last(M, 4)
    for m in front { X = E(K, X ^ m) }
    T = E(K, X ^ last as u32) ^ len(last)
}
"""


@pytest.fixture
def load(tmp_path):
    def loaded(text):
        (tmp_path / "toy.lwc").write_text(TOY)
        (tmp_path / "mine.lwc").write_text(text)
        return load_any(tmp_path / "mine.lwc")

    return loaded


def check_thoroughly(library, cases=8):
    predicted, trace = library.manifest.predicted, library.scheme.forward
    telling = list(telling_lengths(trace))
    usual = {name: USUAL_LENGTHS[name] for name in telling[0]}
    with library.simulator() as simulator:
        assert simulator.call("p_selftest").returned & 0xFFFF == 0
        for lengths in Random(0).sample(telling, min(cases, len(telling))):
            library.check(simulator, lengths)
        if unmet_requirement(trace, usual) is not None:
            return
        library.check(simulator, usual)
        results = library.check(simulator, usual, aligned=True)  # as the prediction assumes
    if predicted.exact:
        assert library.flash_bytes == pytest.approx(predicted.flash_bytes, abs=8)
        for name, result in results.items():
            error = 0.03 * result.cycles * library.manifest.target.arch.startswith("cortex")
            assert result.cycles == pytest.approx(predicted.cycles[name], abs=error), name
            assert result.stack_bytes <= predicted.stack_bytes[name], name


@pytest.mark.parametrize(
    "options",
    [
        *({"arch": arch} for arch in CPUS),
        {"arch": "cortex-m0", "aligned": True, "no_scrub": True},
        {"arch": "avr", "lang": "c"},
        {"arch": "x86-64"},
        *(
            pytest.param(each, marks=pytest.mark.matrix)
            for each in (
                *({"arch": x, "aligned": True} for x in ("msp430", "cortex-m3", "rv32")),
                *({"arch": x, "lang": y} for x in CPUS[1:] for y in ("c", "llvm")),
                *({"arch": "avr", "mcu": x} for x in ("attiny85", "atmega2560", "atmega4809")),
                *({"arch": "rv32", "mcu": x} for x in ("rv32ec", "rv32i")),
                {"arch": "msp430", "mcu": "msp430fr5969"},
                {"arch": "cortex-m3", "reserve": "r4,r5"},
                {"arch": "cortex-m3", "scrub": True},
                {"arch": "portable", "no_scrub": True},
            )
        ),
    ],
    ids=lambda options: "-".join(map(str, options.values())),
)
def test_a_library_agrees_with_the_interpreter_and_its_figures(options, load, tmp_path):
    library = Library(load(AWKWARD), tmp_path / "out", **QUICK, **options)
    check_thoroughly(library)
    with library.simulator() as simulator:
        lengths = {"ad_length": 2, "length": 5}
        arguments = library.arguments(library.inputs(lengths), lengths)
        library.call(simulator, "schedule", arguments)
        assert library.call(simulator, "open", arguments).returned & 0xFFFF == 0xFFFF
        assert arguments["data"].contents == bytes(5)
        arguments["data"] = arguments["tag"].read_only()
        for name in ("seal", "open"):
            refused = library.call(simulator, name, arguments | {"length": 301})
            assert refused.returned & 0xFFFF == 0xFFFF


@pytest.mark.parametrize(
    "options",
    [{"arch": "avr"}, {"arch": "cortex-m3", "aligned": True}, {"arch": "portable"}],
    ids=str,
)
def test_a_message_in_pieces_gives_the_same_tag(options, load, tmp_path):
    library = Library(load(MAC), tmp_path / "out", **QUICK, **options)
    inputs = library.inputs({"length": 20})
    arguments = library.arguments(inputs, {})
    with library.simulator() as simulator:
        library.call(simulator, "schedule", arguments)
        for finish in ("mac_finish", "check_mac_finish"):
            library.call(simulator, "mac_start", arguments)
            for start, stop in ((0, 3), (3, 3), (3, 12), (12, 20)):
                piece = Buffer(inputs["data"][start:stop], offset=1)
                library.call(
                    simulator, "mac_update", arguments | {"data": piece, "length": stop - start}
                )
            result = library.call(simulator, finish, arguments)
            assert arguments["tag"].contents == library.scheme.mac(inputs["key"], inputs["data"])
            assert not any(arguments["state"].contents)
        assert result.returned & 0xFFFF == 0


def test_ignoring_the_verdict_draws_a_warning(load, tmp_path):
    Library(load(MAC), tmp_path, **QUICK, arch="portable")
    (tmp_path / "use.c").write_text(
        '#include "p.h"\nvoid f(uint8_t *x, p_keys *k) { p_check_mac(x, x, 0, k); }\n'
    )
    built = subprocess.run(["cc", "-c", "use.c"], cwd=tmp_path, capture_output=True, text=True)
    assert "unused-result" in built.stderr


def test_a_budget_holds_for_the_whole_library(load, tmp_path):
    mine, options = load(MAC), {"arch": "msp430", "profile": "speed"}
    with pytest.raises(LwcgenError, match=r"the nearest that does is --max-flash (\d+)") as refusal:
        Library(mine, tmp_path / "none", **options, max_flash=100)
    least = int(str(refusal.value).split()[-1])
    assert Library(mine, tmp_path / "out", **options, max_flash=least).flash_bytes <= least


def test_regenerating_follows_a_spec_that_is_used(load, tmp_path):
    Library(load(MAC), tmp_path / "out", **QUICK, arch="avr")
    (earlier,) = find_earlier([tmp_path / "out"])
    assert not earlier.regenerate(earlier.request(None), write=False, force=False).stale_files
    (tmp_path / "toy.lwc").write_text(TOY.replace("<<< 5", "<<< 6").split("test {")[0])
    outcome = earlier.regenerate(earlier.request(None), write=False, force=False)
    assert "p_core1_e.S" in outcome.stale_files


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"arch": "verilog"}, "a Verilog core takes only blocks"),
        ({"arch": "avr", "key": bytes(6)}, "cannot take a baked key"),
        ({"arch": "avr", "reserve": "r12", **QUICK}, "`keys` is passed in r12"),
    ],
)
def test_what_a_scheme_cannot_take_is_refused(options, message, load, tmp_path):
    with pytest.raises(UsageError, match=message):
        Library(load(AWKWARD), tmp_path / "out", **options)


@pytest.mark.matrix
@pytest.mark.parametrize(("number", "name"), list(enumerate((*BUNDLED, *OTHERS))))
def test_every_scheme_runs_on_a_simulator(number, name, tmp_path):
    profile = ("size", "balanced", "speed")[number % 3]
    options = {"arch": CPUS[number % len(CPUS)], "profile": profile, "tables": "flash"}
    check_thoroughly(Library(scheme(name), tmp_path, **options), cases=4)


def test_the_rows_of_explain_add_up_to_the_figures(load, tmp_path):
    output = prepare(make_request(load(MAC), Options("avr", **QUICK)))
    predicted = output.manifest.predicted
    assert sum(share.flash_bytes for share in output.breakdown) == predicted.flash_bytes
    for name, cycles in predicted.cycles.items():
        assert sum(x.cycles for x in output.breakdown if x.role and x.role.value == name) == cycles
