import pytest

from lwcgen.bench.core import Core
from lwcgen.bench.folders import Implementation
from lwcgen.bench.measurement import Device, Measurement
from lwcgen.bench.ranking import Metrics, rank
from lwcgen.bench.scenarios import Scenario


def implementation(cipher, device, flash, ram, cycles, comparable=True):
    part, core = Device(device, "avr", 10_000, 1000, "simulated"), Core({}, 0, 0, 0, 0, 0)
    scenario = Scenario(1, flash, ram, cycles, comparable)
    return Implementation(cipher, "", Measurement(part, {}, 64, 80, 1, core, {}, (scenario,)))


FIELD = {
    "small": implementation("present80", "one", 100, 40, 9000),
    "lean": implementation("present80", "one", 200, 20, 3000),
    "fast": implementation("present80", "one", 2000, 20, 2000),
    "rival": implementation("toy", "one", 400, 10, 1000),
    "partial": implementation("toy", "one", 1, 1, 1, comparable=False),
    "moved": implementation("present80", "two", 100, 10, 1000),
    "rival moved": implementation("toy", "two", 300, 10, 2000),
    "lonely": implementation("other", "two", 100, 10, 1000),
}


def test_a_cipher_takes_its_best_score_on_each_device_averaged():
    ranks = rank(FIELD, 1)
    assert [(each.cipher, each.figure_of_merit, each.rounds_broken) for each in ranks] == [
        ("present80", ((2 + 2 + 3) + 3) / 2, 0.84),
        ("toy", ((4 + 1 + 1) + (3 + 1 + 2)) / 2, None),
        ("other", 3, None),
    ]


def test_weights_change_the_order():
    first, second, _ = rank(FIELD, 1, Metrics(flash=0, ram=3, cycles=1))
    assert (first.cipher, first.figure_of_merit) == ("toy", ((3 + 1) + (3 + 2)) / 2)
    assert second.devices["one"].merit.implementation == "fast"


def test_the_other_two_selections():
    chosen = rank(FIELD, 1)[0].devices["one"]
    assert chosen.memory_share.implementation == "lean"
    assert chosen.memory_share.value == pytest.approx(0.02 + 0.02)
    assert (chosen.cycles.implementation, chosen.cycles.value) == ("fast", 2000)
