"""The ciphers of a sweep: each spec with each combination of its swept params."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import product
from math import prod

from lwcgen.bench.jobs import Failure
from lwcgen.dsl import Cipher
from lwcgen.dsl.errors import LwcgenError, Source, UsageError
from lwcgen.dsl.family import Family
from lwcgen.dsl.wording import did_you_mean, listing

MOST_SETTINGS = 10_000

Defines = Mapping[str, Sequence[int]]


@dataclass(frozen=True, slots=True)
class Specimen:
    """All that a worker on another machine needs to load one cipher."""

    family: str  # the instance's name, and its file's too if another has that name
    source: Source
    instance: str
    defines: tuple[tuple[str, int], ...]
    is_baseline: bool  # the defines change nothing

    @property
    def name(self) -> str:
        return " ".join([self.family, *(f"{name}={value}" for name, value in self.defines)])

    @property
    def words(self) -> list[str]:
        """How a command names it."""
        defines = [word for name, value in self.defines for word in ("-D", f"{name}={value}")]
        if self.source.bundled:
            return [self.instance, *defines]
        path = self.source.path
        is_plain = path.endswith(".lwc") and not path.startswith("-")
        path = path if is_plain or path.startswith("/") else f"./{path}"
        is_only_one = len(_family(self.source).instances) == 1
        return [path, *([] if is_only_one else ["--instance", self.instance]), *defines]

    def load(self) -> Cipher:
        return _load(self.source, self.instance, self.defines)


def specimens_of(
    ciphers: Sequence[Cipher], defines: Defines, vet: Callable[[Cipher], None]
) -> tuple[list[Specimen], list[Failure]]:
    """Each param is swept in the ciphers that have it. `vet` raises for one that is unfit.

    A value that a spec rejects fails alone, unless the spec takes none of the values.
    """
    _check(ciphers, defines)
    origins = dict.fromkeys((cipher.instance, cipher.source) for cipher in ciphers)
    namesakes = Counter(instance for instance, _ in origins)
    specimens, failures = {}, []
    for cipher in ciphers:
        is_unique = namesakes[cipher.instance] == 1 or cipher.source.bundled
        family = cipher.instance if is_unique else f"{cipher.source.path}:{cipher.instance}"
        settings, errors = list(_settings(cipher, family, defines)), []
        for specimen in settings:
            try:
                vet(specimen.load())
                specimens[specimen.name] = specimen
            except LwcgenError as error:
                errors.append(error)
                failures.append(Failure(specimen.name, str(error), error.exit_status))
        if len(errors) == len(settings):
            raise errors[0]
    return list(specimens.values()), failures


def _check(ciphers: Sequence[Cipher], defines: Defines) -> None:
    params = list(dict.fromkeys(name for cipher in ciphers for name in cipher.params))
    for name, values in defines.items():
        if name not in params:
            others = f"there are {listing(params)}" if params else "there are none"
            hint = did_you_mean(name, params) or others
            raise UsageError(f"`{name}` is not a `param` of any of these specs; {hint}")
        if not values:
            raise UsageError(f"there is no value to try for `{name}`")
    if prod(len(values[: MOST_SETTINGS + 1]) for values in defines.values()) > MOST_SETTINGS:
        raise UsageError(f"the params have more than {MOST_SETTINGS:,} combinations of values")


def _settings(cipher: Cipher, family: str, defines: Defines) -> Iterator[Specimen]:
    own = {name: dict.fromkeys(values) for name, values in defines.items() if name in cipher.params}
    for values in product(*own.values()):
        setting = {**cipher.defines, **dict(zip(own, values, strict=True))}
        is_baseline = setting.items() <= cipher.params.items()
        yield Specimen(family, cipher.source, cipher.instance, tuple(setting.items()), is_baseline)


@lru_cache(maxsize=32)
def _family(source: Source) -> Family:
    return Family(source)


@lru_cache(maxsize=4)
def _load(source: Source, instance: str, defines: tuple[tuple[str, int], ...]) -> Cipher:
    return _family(source).cipher(instance, dict(defines))
