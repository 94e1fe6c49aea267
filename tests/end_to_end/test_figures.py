"""No figure may get worse than figures.csv has it. `make figures` records better ones."""

from pathlib import Path

import pytest
from support.corpus import FOLDER

from lwcgen.bench.scoreboard import read_saved
from lwcgen.bench.scores import BUNDLED, METRICS, Entry, Field, entries, figures_of

RECORDED = read_saved(Path(__file__).with_name("figures.csv"))
FIELDS = {entry: field for field in (BUNDLED, Field(FOLDER)) for entry in entries(field)}

SAMPLE = [
    Entry("present80", "avr", "speed"),
    Entry("speck64_96", "avr", "size"),
    Entry("speck64_96", "cortex-m3", "speed"),
    Entry("sparx64_128", "cortex-m3", "speed"),
]


@pytest.mark.parametrize(
    "entry",
    [pytest.param(e, marks=() if e in SAMPLE else pytest.mark.matrix) for e in FIELDS],
    ids=str,
)
def test_no_figure_got_worse(entry):
    assert (*entry, METRICS[entry.profile][0]) in RECORDED, "`make figures` records it"
    figures = figures_of(entry, quick=False, field=FIELDS[entry])
    for metric in METRICS[entry.profile]:
        assert figures.metric(metric) <= RECORDED[*entry, metric], metric
    assert not figures.buys_speed_with_memory
