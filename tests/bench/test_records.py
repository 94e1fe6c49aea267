"""The scoreboard and the Triathlon page."""

import pytest
from support.corpus import FOLDER

from lwcgen.bench import scoreboard, triathlon
from lwcgen.bench.records import Point, Record, records
from lwcgen.bench.scores import Entry, Score, figures_of, point_ratio, standings

SPECK = ["--instance", "speck64_96", "--arch", "avr"]


def test_standings_are_geometric_means_by_goal():
    scores = [
        Score(Record("a", "avr", "encrypt_cycles", 100, "v01 ASM -O3"), 100),
        Score(Record("b", "avr", "encrypt_cycles", 100, "v01 C -O3"), 25),
    ]
    everything, assembly = standings(scores)
    assert (everything.mean, everything.worst, everything.met) == (pytest.approx(0.5), 1, True)
    assert (assembly.records, assembly.mean, assembly.met) == (1, 1, False)


def test_the_quick_scoreboard_equals_the_measured_one(capsys):
    assert scoreboard.main([*SPECK, "--jobs=1"]) == 0
    measured = capsys.readouterr().out
    assert scoreboard.main([*SPECK, "--jobs=1", "--quick"]) == 0
    assert capsys.readouterr().out == measured
    ratios = [float(line.split()[0]) for line in measured.split("\n\n")[0].splitlines()[1:]]
    assert len(ratios) == 4 and ratios == sorted(ratios, reverse=True)


def test_other_specs_are_scored_against_the_records_beside_them(capsys):
    chosen = ["--specs", str(FOLDER), "--instance", "chaskey8", "--arch", "cortex-m3"]
    assert scoreboard.main([*chosen, "--profile", "size", "--jobs=1", "--quick"]) == 0
    ratio, instance, _, _, ours, record, *_ = capsys.readouterr().out.splitlines()[1].split()
    assert (instance, record) == ("chaskey8", "246")
    assert float(ratio) == round(int(ours) / 246, 2)


@pytest.mark.parametrize("row", ["toy,avr,total_flash,many,me", "toy,avr", "toy,avr,x,1,me,more"])
def test_a_bad_record_is_refused_with_its_line(row, tmp_path, capsys):
    (tmp_path / "records.csv").write_text(f"instance,arch,metric,value,holder\n{row}\n")
    with pytest.raises(SystemExit):
        scoreboard.main(["--specs", str(tmp_path)])
    assert "records.csv:2: expected the columns instance" in capsys.readouterr().err


def test_an_instance_without_a_record_is_refused(capsys):
    with pytest.raises(SystemExit):
        scoreboard.main(["--instance", "chaskey8"])
    assert "--instance takes aes128" in capsys.readouterr().err


def test_a_point_is_compared_on_its_schedules_and_128_bytes_each_way():
    ours = figures_of(Entry("speck64_96", "avr", "speed"), quick=True, max_flash=600)
    assert ours.flash_bytes <= 600 and ours.shared_schedule
    cycles = ours.cycles["encrypt_schedule"] + 16 * (
        ours.cycles["encrypt"] + ours.cycles["decrypt"]
    )
    point = Point("speck64_96", "avr", 0, 600, 0, 0, 100, 10, 200, 20)
    assert point_ratio(point, quick=True) == cycles / (300 + 16 * 30)


@pytest.mark.matrix
def test_the_triathlon_page_sets_our_figures_beside_the_records(tmp_path):
    assert triathlon.main([str(tmp_path / "page.md"), *SPECK]) == 0
    page = (tmp_path / "page.md").read_text()
    ours = figures_of(Entry("speck64_96", "avr", "size"), quick=True).flash_bytes
    wanted = ("speck64_96", "avr", "total_flash")
    (best,) = (r.value for r in records() if (r.instance, r.arch, r.metric) == wanted)
    assert f"{ours} / {best} ({ours / best:.2f})" in page
    assert page.count("| FELICS |") == 3 and "simavr" in page
