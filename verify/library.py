"""One emitted library, built from its files as they are on disk."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from lwcgen.dsl import Cipher, loads
from lwcgen.dsl.errors import LwcgenError, UsageError
from lwcgen.toolchain.build import SOURCE_SUFFIXES, compile_sources, evaluate
from lwcgen.toolchain.image import Image
from lwcgen.toolchain.manifest import Manifest
from lwcgen.toolchain.platforms import MICROCONTROLLERS, Platform, platform_for

PORTABLE_STAND_IN = "cortex-m3"


class Route(NamedTuple):
    """One way to a result. Functions and data are named as their symbols are, less the prefix."""

    schedule: str | None  # expands the key; None for a permutation, and where keys are baked
    baked: str | None
    function: str

    @property
    def inverts(self) -> bool:
        return self.function in ("decrypt", "unpermute")

    @property
    def keys_type(self) -> str:
        return "decrypt_keys" if self.inverts else "keys"

    def __str__(self) -> str:
        if self.baked:
            return f"{self.function} with {self.baked}"
        return f"{self.schedule} then {self.function}" if self.schedule else self.function


@dataclass(frozen=True, slots=True)
class Library:
    manifest: Manifest
    cipher: Cipher
    image: Image
    flags: tuple[str, ...]  # the compiler's, besides the CPU's
    sizes: Mapping[str, int]  # of the header's types, as the compiler sees them
    baked_key: bytes | None = field(repr=False)

    def address(self, name: str) -> int:
        return self.image.address(self.manifest.symbol(name))

    @property
    def routes(self) -> list[Route]:
        api = self.manifest.api
        schedules = [name for name in api.functions if name.endswith("_schedule")]
        routes = []
        for function in (name for name in api.functions if name not in schedules):
            if not self.cipher.key_bytes:
                routes.append(Route(None, None, function))
            elif api.baked_key:
                routes.append(Route(None, self._baked(function), function))
            else:
                own = f"{function}_schedule"
                others = [name for name in schedules if self.address(name) != self.address(own)]
                usable = [own, *others] if api.shared_schedule else [own]
                routes.extend(Route(schedule, None, function) for schedule in usable)
        return routes

    def _baked(self, function: str) -> str:
        """With a shared schedule, the header may name one expanded key twice."""
        own = self.manifest.symbol("baked_decrypt_keys") in self.image.symbols
        return "baked_decrypt_keys" if function == "decrypt" and own else "baked_keys"


def build_library(
    directory: Path, manifest: Manifest, key: bytes | None, extra_flags: Sequence[str] = ()
) -> Library:
    spec, target = manifest.spec, manifest.target
    path = spec.path or f"{spec.bundled}.lwc"
    cipher = loads(spec.text, path, spec.instance, spec.defines)
    if manifest.api.baked_key:
        _check_key(manifest.prefix, cipher, key)
    if target.arch in MICROCONTROLLERS:
        platform = platform_for(target.arch, target.mcu)
    else:
        platform = platform_for(PORTABLE_STAND_IN)
    for name in manifest.files:
        if not (directory / name).is_file():
            raise LwcgenError(f"{directory / name} is missing; restore it, or generate again")
    sources = [directory / name for name in manifest.files if name.endswith(SOURCE_SUFFIXES)]
    flags = ("-Os" if manifest.options.get("profile") == "size" else "-O2", *extra_flags)
    image = compile_sources(sources, platform, flags).link()
    sizes = _measure_types(directory, manifest, platform, flags) if cipher.key_bytes else {}
    return Library(manifest, cipher, image, flags, sizes, key if manifest.api.baked_key else None)


def _check_key(prefix: str, cipher: Cipher, key: bytes | None) -> None:
    if key is None:
        raise UsageError(f"{prefix} has a baked key, which is not recorded; give it with --key")
    if len(key) != cipher.key_bytes:
        raise UsageError(f"the key of {prefix} has {cipher.key_bytes} bytes, not {len(key)}")


def _measure_types(
    directory: Path, manifest: Manifest, platform: Platform, flags: Sequence[str]
) -> dict[str, int]:
    """Callers allocate what the header says, so the header is asked and the manifest is not."""
    types = ["keys", "decrypt_keys", *(["ctr"] if "ctr_xor" in manifest.api.modes else [])]
    questions = [f"sizeof({manifest.symbol(name)})" for name in types]
    sizes = evaluate(questions, directory / f"{manifest.prefix}.h", platform, flags)
    return dict(zip(types, sizes, strict=True))
