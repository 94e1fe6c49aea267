"""`lwcgen bench` and `lwcgen doctor`, as a user runs them."""

import csv
import json
import shutil
from pathlib import Path

import pytest
from support.emitted import TOY, write_toy

from lwcgen.bench import measurement
from lwcgen.cli import main
from lwcgen.toolchain.inventory import tool_versions
from lwcgen.toolchain.manifest import read_manifests

KEY = "00112233aabb"
PERMUTATION = "cipher mix\nblock a: u8, b: u8\nencrypt { a, b = b + a, a }\n"


def generate(directory, *words, text=TOY):
    spec = str(write_toy(directory, text))
    assert main([spec, "--arch", "avr", "--profile", "size", "-o", str(directory), *words]) == 0
    return directory


@pytest.fixture(scope="module")
def emitted(tmp_path_factory):
    return generate(tmp_path_factory.mktemp("emitted"))


@pytest.fixture
def copy(emitted, tmp_path):
    return Path(shutil.copytree(emitted, tmp_path / "copy"))


@pytest.fixture
def bench(capsys):
    def run(*words, status=0):
        capsys.readouterr()
        assert main(["bench", "--json", "--jobs=1", *map(str, words)]) == status
        return json.loads(capsys.readouterr().out)

    return run


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new, 1))


def test_figures_and_scenarios(emitted, bench):
    (manifest,) = read_manifests(emitted)
    document = bench(emitted)
    assert (document["format"], document["version"]) == ("lwcgen-bench", 1)
    assert {"lwcgen", "avr-gcc", "simavr"} <= document["tools"].keys()
    (result,) = document["results"]
    cycles = {name: figures["cycles"] for name, figures in result["functions"].items()}
    assert cycles == manifest.predicted.cycles
    assert result["flash_bytes"] == manifest.predicted.flash_bytes
    assert result["ram_bytes"] == manifest.predicted.ram_bytes

    block, cbc, ctr = result["scenarios"]
    schedules = cycles["encrypt_schedule"]
    schedules += 0 if manifest.api.shared_schedule else cycles["decrypt_schedule"]
    both_ways = cycles["encrypt"] + cycles["decrypt"]
    assert block["cycles"] == schedules + both_ways
    assert block["ram_bytes"] == 4 + 6 + result["ram_bytes"]
    assert schedules + 32 * both_ways < cbc["cycles"] < schedules + 32 * (both_ways + 1000)
    assert cbc["ram_bytes"] >= 128 + block["ram_bytes"]
    assert cbc["flash_bytes"] > block["flash_bytes"]
    assert ctr["comparable"] and "generated again" in ctr["note"]
    assert ctr["flash_bytes"] < cbc["flash_bytes"] and ctr["cycles"] < cbc["cycles"] / 10


def test_energy_follows_the_stated_supply(emitted, bench):
    (result,) = bench(emitted, "--voltage=5", "--current=10", "--clock=16")["results"]
    cycles = result["functions"]["encrypt"]["cycles"]
    assert result["efficiency"] == pytest.approx(
        {
            "cycles_per_byte": cycles / 4,
            "combined_metric": result["flash_bytes"] * cycles / 4 / 32,
            "estimated_microjoules_per_block": 5 * 10e-3 * cycles / 16e6 * 1e6,
        }
    )


def test_table_and_csv(emitted, copy, tmp_path, capsys):
    assert main(["bench", str(emitted), str(copy), "--csv", str(tmp_path / "out.csv")]) == 0
    table, progress = capsys.readouterr()
    assert "Scenario 1, by figure of merit" in table and "simavr" in table
    assert "[2/2]" in progress
    rows = list(csv.DictReader((tmp_path / "out.csv").read_text().splitlines()))
    assert [row["scenario1_merit"] for row in rows] == ["3.0", "3.0"]
    assert f"{int(rows[0]['encrypt_cycles']):,}" in table
    assert "avr-gcc" in rows[0]["tools"]


def test_results_are_cached_by_content(emitted, copy, bench, monkeypatch):
    (before,) = bench(emitted, "--scenario=0")["results"]
    with monkeypatch.context() as patch:
        patch.delattr(measurement, "measure_core")
        assert bench(copy, "--scenario=0")["results"][0]["functions"] == before["functions"]
    edit(copy / "toy.S", "toy_encrypt:\n", "toy_encrypt:\n nop\n")
    (after,) = bench(copy, "--scenario=0")["results"]
    assert after["functions"]["encrypt"]["cycles"] == before["functions"]["encrypt"]["cycles"] + 1
    assert "edited" in after["origin"]


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        (".S", "_encrypt:\n", "_encrypt:\n ret\n", "wrong answer: toy_encrypt turns"),
        (".S", "_decrypt:\n", "_decrypt:\n clr r2\n", "does not restore r2"),
        (".S", "_encrypt:\n", "_encrypt:\n rjmp .-2\n", "not returned after 3,000,000 cycles"),
        (".S", "_encrypt:\n", "_encrypt:\n bogus\n", "avr-gcc failed"),
        (".h", "KEYS_BYTES ", "KEYS_BYTES -1 + ", "neither its output nor its stack"),
        (".json", '"api"', '"ipa"', "damaged manifest"),
    ],
)
def test_one_failure_loses_nothing_else(emitted, copy, bench, file, old, new, message):
    edit(copy / f"toy{file}", old, new)
    document = bench(copy, emitted, "--scenario=0", status=1)
    assert [result["name"] for result in document["results"]] == [str(emitted / "toy")]
    (failure,) = document["failures"]
    assert message in failure["error"]


def test_a_baked_key_must_be_given_and_is_never_shown(tmp_path, bench):
    generate(tmp_path, "--key", KEY)
    assert "--key" in bench(tmp_path, status=2)["failures"][0]["error"]
    wrong = bench(tmp_path, "--key", KEY[::-1], status=1)
    assert "the key that was baked in" in wrong["failures"][0]["error"]
    right = bench(tmp_path, "--key", KEY)
    assert [each["comparable"] for each in right["results"][0]["scenarios"]] == [False, False, True]
    assert KEY[::-1] not in json.dumps(wrong) and KEY not in json.dumps(right)


def test_every_prefix_in_a_folder_even_partial_ones(tmp_path, bench):
    generate(tmp_path, "--only=decrypt", "--prefix=back")
    generate(tmp_path, text=PERMUTATION)
    back, permutation = bench(tmp_path)["results"]
    assert list(permutation["functions"]) == ["permute", "unpermute"]
    assert list(back["functions"]) == ["decrypt_schedule", "decrypt"]
    assert not any(each["comparable"] for each in permutation["scenarios"] + back["scenarios"])


def test_portable_code_runs_on_the_host_or_where_it_is_sent(tmp_path, bench):
    generate(tmp_path, "--arch=portable", "--technique=tables", "--word-width=16")
    (here,) = bench(tmp_path, "--scenario=1")["results"]
    (there,) = bench(tmp_path, "--scenario=1", "--arch=cortex-m3")["results"]
    assert (here["device"]["cycles"], here["scenarios"][0]["cycles"]) == ("not counted", None)
    assert there["device"]["cycles"] == "modelled" and there["scenarios"][0]["cycles"] > 0


def test_missing_tools_are_named_with_their_packages(emitted, bench, monkeypatch, capsys):
    assert main(["doctor"]) == 0
    assert "apt-get" not in capsys.readouterr().out
    monkeypatch.setenv("PATH", "")
    tool_versions.cache_clear()
    assert main(["doctor", "--json"]) == 3
    assert {"gcc-avr", "mspdebug"} <= set(json.loads(capsys.readouterr().out)["install"])
    assert "apt-get install gcc-avr" in bench(emitted, status=3)["failures"][0]["error"]


@pytest.mark.parametrize(
    "words", ["--weights=1,2", "--weights=0,0,0", "--weights=-1,1,1", "--clock=0", "--csv=-"]
)
def test_wrong_usage(emitted, bench, words):
    assert words.split("=")[0] in bench(emitted, words, status=2)["error"]
