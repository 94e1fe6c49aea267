from support.x86 import arx, emit_text

from lwcgen.bench import x86


def test_every_use_case_is_timed_and_wrong_code_is_not(tmp_path, monkeypatch):
    monkeypatch.setattr(x86, "PASSES", 2)
    libraries = {}
    for name in ("right", "wrong"):
        (tmp_path / name).mkdir()
        emitted = emit_text(tmp_path / name, arx(16), technique="words", unroll=1, word_width=16)
        libraries[name] = emitted.directory, emitted.manifest
    batches = emitted.path("toy_batches.c")
    batches.write_text(batches.read_text().replace("keys += TOY_KEY_BYTES;", "", 1))

    results, failures = x86.measure_throughput(libraries, (), lambda _: None)

    assert [(each.name, each.status) for each in failures] == [("wrong", 1)]
    figures = results["right"].cycles_per_byte
    assert {name: list(each) for name, each in figures.items()} == {
        "encrypt": [1, 2, 3, 4, 5, 6],
        "decrypt": [1, 2, 4, 5],
    }
    document = results["right"].as_document()
    assert (document["format"], document["version"]) == ("lwcgen-x86-throughput", 1)
    assert document["use_cases"][2]["cycles_per_byte"] == {"encrypt": figures["encrypt"][3]}
    assert results["right"].as_row()["decrypt_use_case4_cycles_per_byte"] == figures["decrypt"][4]


def test_the_table_model_stands_beside_the_measurement():
    found = x86.Throughput({"encrypt": {3: 48.5}}, {"encrypt": 209.375}, "AVX2", 15)
    assert found.as_text("").splitlines()[:3] == [
        "use case, in cycles per byte        encrypt",
        "3: one key, 1,000 blocks, serial      48.50",
        "predicted for 3 by the table model   209.38",
    ]
