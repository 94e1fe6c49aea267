"""Runs the generator again as a manifest records, on the spec as it is now."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any

from lwcgen import dsl
from lwcgen.dsl.errors import LwcgenError, UsageError
from lwcgen.generator.emit import folder
from lwcgen.generator.emit.pipeline import prepare
from lwcgen.generator.emit.request import Request, make_request
from lwcgen.generator.options import Options
from lwcgen.generator.progress import Progress
from lwcgen.toolchain.manifest import Manifest, ManifestError, digest, read_manifests


@dataclass(frozen=True, slots=True)
class Outcome:
    directory: Path
    prefix: str
    stale_files: list[str]  # those that were, or would be, added, changed or removed
    before: dict[str, int]  # the predicted figures
    after: dict[str, int]


@dataclass(frozen=True, slots=True)
class Earlier:
    """What an earlier run left in a folder."""

    directory: Path
    manifest: Manifest

    def request(self, key: bytes | None) -> Request:
        manifest = self.manifest
        if manifest.api.baked_key and key is None:
            raise UsageError(f"{self._record} has a baked key; give it with --key or --key-file")
        recorded: dict[str, Any] = {**manifest.options, "key": key}
        if "arch" not in recorded or not recorded.keys() <= {each.name for each in fields(Options)}:
            raise ManifestError(f"{self._record}: this lwcgen does not know these options")
        return make_request(self._cipher(), Options(**recorded), manifest.prefix, self.directory)

    def refuse_edits(self) -> None:
        for name, recorded in {**self.manifest.files, **self.manifest.packages}.items():
            path = self.directory / name
            if path.is_file() and digest(path.read_bytes()) != recorded:
                raise LwcgenError(f"{path} was edited by hand; --force overwrites it")

    def regenerate(
        self, request: Request, write: bool, progress: Progress | None = None
    ) -> Outcome:
        output = prepare(request, progress)
        names = folder.generated_names(self.directory, request.prefix)
        present = {name: (self.directory / name).read_bytes() for name in names}
        wanted = output.files
        stale = [name for name in {**wanted, **present} if present.get(name) != wanted.get(name)]
        if write and stale:
            folder.replace(self.directory, request.prefix, wanted)
        before, after = _figures(self.manifest), _figures(output.manifest)
        return Outcome(self.directory, request.prefix, stale, before, after)

    @property
    def _record(self) -> Path:
        return self.directory / self.manifest.file_name

    def _cipher(self) -> dsl.Cipher:
        spec = self.manifest.spec
        if spec.bundled is not None:
            return dsl.load(spec.bundled, spec.instance, spec.defines)
        path = self.directory / (spec.path or "")
        if not path.is_file():
            raise LwcgenError(
                f"the spec of {self._record} is no longer at {path}; put it back, "
                "or generate again from where it is now"
            )
        return dsl.load(path, spec.instance, spec.defines)


def find_earlier(directories: Iterable[Path]) -> list[Earlier]:
    return [Earlier(each, manifest) for each in directories for manifest in read_manifests(each)]


def _figures(manifest: Manifest) -> dict[str, int]:
    if manifest.core:
        return {name: count for name, count in asdict(manifest.core).items() if "cycles" in name}
    predicted = manifest.predicted
    cycles = {f"{name}_cycles": count for name, count in predicted.cycles.items()}
    return {**cycles, "flash_bytes": predicted.flash_bytes, "ram_bytes": predicted.ram_bytes}
