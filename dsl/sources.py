"""From the bytes of a file to the text of a spec, however an editor saved it."""

import codecs
from pathlib import Path

from lwcgen.dsl import limits
from lwcgen.dsl.errors import Position, Source, SpecError, UsageError, blaming

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),  # before UTF-16's mark, with which it starts
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def from_text(text: str, path: str, bundled: bool = False) -> Source:
    with blaming(Source(path, "")):
        _check_size(len(text))
    plain = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    return Source(path, plain, bundled)


def from_file(path: Path) -> Source:
    try:
        with path.open("rb") as file:
            data = file.read(limits.SOURCE_BYTES + 1)
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None
    with blaming(Source(str(path), "")):
        _check_size(len(data))
    encoding = _encoding_of(data)
    try:
        return from_text(data.decode(encoding), str(path))
    except UnicodeDecodeError as error:
        before = from_text(data[: error.start].decode(encoding), "").text.split("\n")
        position = Position(len(before), len(before[-1]) + 1)
        message = f"the byte {data[error.start]:#04x} is not valid {encoding.upper()}"
        with blaming(from_text(data.decode(encoding, "replace"), str(path))):
            raise SpecError(message, position, "save the file as UTF-8") from None


def _check_size(size: int) -> None:
    if size > limits.SOURCE_BYTES:
        message = f"this file is past the limit of {limits.SOURCE_BYTES} bytes for a spec"
        raise SpecError(message, Position(1, 1), "compute large tables with `[... for i in ...]`")


def _encoding_of(data: bytes) -> str:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return encoding
    # A spec starts with an ASCII character, which gives away UTF-16 without a mark.
    return {0: "utf-16-be", 1: "utf-16-le"}.get(data[:2].find(0), "utf-8")
