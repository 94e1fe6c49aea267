"""The public Python API. The generator and LLVM are imported only when they are used."""

import os
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Literal

from lwcgen import dsl
from lwcgen.dsl.errors import UsageError
from lwcgen.generator.options import Options
from lwcgen.inverse import require_true_inverse

_Transform = Callable[[bytes, bytes], bytes]
_Direction = Literal["encrypt", "decrypt"]


class Cipher:
    """One instance of a spec. `load` makes one."""

    def __init__(self, spec: dsl.Cipher, transforms: Callable[[_Direction], _Transform]) -> None:
        self._spec = spec
        self._transforms = transforms

    def __repr__(self) -> str:
        return f"<lwcgen.Cipher {self.instance}>"

    @property
    def instance(self) -> str:
        return self._spec.instance

    @property
    def block_bytes(self) -> int:
        return self._spec.block_bytes

    @property
    def key_bytes(self) -> int:
        """0 for a permutation, whose key is `b""`."""
        return self._spec.key_bytes

    def encrypt(self, key: bytes, data: bytes) -> bytes:
        """Encrypts each block of `data` on its own."""
        return self._transforms("encrypt")(*self._checked(key, data))

    def decrypt(self, key: bytes, data: bytes) -> bytes:
        """The inverse of `encrypt`."""
        return self._transforms("decrypt")(*self._checked(key, data))

    def compile(self) -> "Cipher":
        """The same cipher as machine code. Decryption is compiled when it is first used."""
        transforms = cache(partial(_compiled, self._spec))
        transforms("encrypt")
        return Cipher(self._spec, transforms)

    def _checked(self, key: bytes, data: bytes) -> tuple[bytes, bytes]:
        key, data = memoryview(key).tobytes(), memoryview(data).tobytes()
        if len(key) != self.key_bytes:
            raise UsageError(f"{self.instance} takes {self.key_bytes} key bytes, not {len(key)}")
        if len(data) % self.block_bytes:
            raise UsageError(
                f"{self.instance} takes whole blocks of {self.block_bytes} bytes, not {len(data)}"
            )
        return key, data


@dataclass(frozen=True, slots=True, kw_only=True)
class Generated:
    """What `generate` wrote, and what it predicts of the code."""

    files: tuple[Path, ...]
    choices: Mapping[str, str]
    cycles: Mapping[str, int]  # by core function, such as "encrypt"
    flash_bytes: int
    ram_bytes: int
    exact: bool  # False where the figures are estimates


def load(
    spec: str | os.PathLike[str],
    *,
    instance: str | None = None,
    defines: Mapping[str, int] | None = None,
) -> Cipher:
    """A .lwc file, or a bundled cipher or instance by its name."""
    loaded = dsl.load(os.fspath(spec), instance, defines)
    for warning in loaded.warnings:
        warnings.warn(str(warning), stacklevel=2)
    return Cipher(loaded, partial(_interpreted, loaded))


def generate(
    cipher: Cipher | str | os.PathLike[str],
    *,
    arch: str,
    directory: str | os.PathLike[str] | None = None,
    prefix: str | None = None,
    mcu: str | None = None,
    lang: Literal["asm", "c", "llvm"] | None = None,
    profile: Literal["speed", "size", "balanced"] = "balanced",
    max_flash: int | None = None,
    max_ram: int | None = None,
    max_cycles: int | None = None,
    only: Literal["encrypt", "decrypt"] | None = None,
    technique: Literal["words", "tables", "sliced"] | None = None,
    table_bits: int | None = None,
    tables: Literal["flash", "ram", "none"] | None = None,
    unroll: int | Literal["full"] | None = None,
    word_width: int | None = None,
    schedule: Literal["stored", "on-the-fly"] | None = None,
    shared_schedule: bool = False,
    aligned: bool = False,
    key: bytes | None = None,
) -> Generated:
    """Does what `lwcgen SPEC --arch ARCH` does. Each keyword is the option of that name."""
    from lwcgen.generator import emit

    options = Options(
        arch=arch,
        mcu=mcu,
        lang=lang,
        profile=profile,
        max_flash=max_flash,
        max_ram=max_ram,
        max_cycles=max_cycles,
        only=only,
        technique=technique,
        table_bits=table_bits,
        tables=tables,
        unroll=unroll,
        word_width=word_width,
        schedule=schedule,
        shared_schedule=bool(shared_schedule),
        aligned=bool(aligned),
        key=None if key is None else memoryview(key).tobytes(),
    )
    spec = (cipher if isinstance(cipher, Cipher) else load(cipher))._spec
    request = emit.make_request(
        spec, options, prefix, None if directory is None else Path(directory)
    )
    require_true_inverse(spec, only)
    output = emit.generate(request)
    predicted = output.manifest.predicted
    return Generated(
        files=tuple(request.directory / name for name in output.files),
        choices=output.manifest.choices,
        cycles=predicted.cycles,
        flash_bytes=predicted.flash_bytes,
        ram_bytes=predicted.ram_bytes,
        exact=predicted.exact,
    )


def _interpreted(spec: dsl.Cipher, direction: _Direction) -> _Transform:
    run, size = spec.encrypt if direction == "encrypt" else spec.decrypt, spec.block_bytes

    def transform(key: bytes, data: bytes) -> bytes:
        return b"".join(run(key, data[at : at + size]) for at in range(0, len(data), size))

    return transform


def _compiled(spec: dsl.Cipher, direction: _Direction) -> _Transform:
    from lwcgen.generator.search import search
    from lwcgen.generator.source.llvm.jit import NativeDirection

    # Scalar code that is planned for x86-64 suits any 64-bit host.
    options = Options(arch="x86-64", lang="llvm", profile="speed", only=direction)
    return NativeDirection(search(spec, options), spec.block_bytes)
