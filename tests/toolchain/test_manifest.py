import json
from pathlib import Path

import pytest

from lwcgen.dsl import loads
from lwcgen.dsl.errors import UsageError
from lwcgen.toolchain.manifest import (
    Api,
    Manifest,
    ManifestError,
    Predicted,
    Spec,
    Target,
    digest,
    find_manifests,
    read_manifests,
)


def sample(prefix="toy"):
    return Manifest(
        generator="0.1.0",
        prefix=prefix,
        spec=Spec("cipher toy", "../toy.lwc", None, "toy", {"ROUNDS": 3}),
        options={"arch": "avr", "mcu": None, "unroll": 2, "aligned": False},
        target=Target("avr", "atmega128", "asm"),
        api=Api(8, 10, 256, ("encrypt_schedule", "encrypt"), (), False, False, False, True),
        files={f"{prefix}.h": digest(b"")},
        choices={"technique": "words"},
        predicted=Predicted({"encrypt": 100}, {"encrypt": 2}, 50, 0, 258, True),
    )


def write(directory, manifest, edit=lambda document: None):
    document = json.loads(manifest.to_bytes())
    edit(document)
    (directory / manifest.file_name).write_text(json.dumps(document))


def test_every_prefix_is_read_back_and_foreign_json_is_ignored(tmp_path):
    write(tmp_path, sample("b"))
    write(tmp_path, sample("a"), lambda document: document.update(later_addition=1))
    (tmp_path / "compile_commands.json").write_text("[]")
    (tmp_path / "settings.json").write_text("// not even JSON")
    assert read_manifests(tmp_path) == [sample("a"), sample("b")]


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda d: d.update(version=2), "a newer lwcgen wrote this"),
        (lambda d: d.pop("version"), "`version` is missing"),
        (lambda d: d["api"].pop("key_bytes"), "`api.key_bytes` is missing"),
        (lambda d: d["api"].update(key_bytes=True), "`api.key_bytes` has the wrong type"),
        (lambda d: d["predicted"]["cycles"].update(x="1"), "`predicted.cycles.x` has the wrong"),
        (lambda d: d.update(spec=[]), "`spec` has the wrong type"),
        (lambda d: d["files"].update({"../x.c": ""}), "not a file beside it"),
        (lambda d: d.update(prefix="other"), "was it renamed"),
    ],
)
def test_damage_is_named(tmp_path, edit, message):
    write(tmp_path, sample(), edit)
    with pytest.raises(ManifestError, match=message):
        read_manifests(tmp_path)


def test_a_truncated_manifest_is_not_taken_for_a_foreign_file(tmp_path):
    (tmp_path / "toy.json").write_bytes(sample().to_bytes()[:100])
    with pytest.raises(ManifestError, match=r"toy\.json: damaged manifest"):
        read_manifests(tmp_path)


def test_a_folder_without_emitted_code_is_wrong_usage(tmp_path):
    assert find_manifests(tmp_path) == []
    with pytest.raises(UsageError, match=r"no <prefix>\.json here"):
        read_manifests(tmp_path)
    with pytest.raises(UsageError, match="no such folder"):
        read_manifests(tmp_path / "absent")


def test_what_the_first_release_wrote_can_still_be_read():
    """The sample is frozen: users have such files, so it must never be generated again."""
    (manifest,) = read_manifests(Path(__file__).with_name("version_1"))
    assert manifest.target == Target("avr", "atmega128", "asm")
    assert (manifest.api.keys_bytes, manifest.predicted.cycles["encrypt"]) == (108, 978)
    assert loads(manifest.spec.text, instance=manifest.spec.instance).block_bytes == 8
