"""The ways of reading one cipher that the search tries."""

from collections.abc import Iterator, Sequence
from operator import is_not

from lwcgen.dsl import Cipher
from lwcgen.dsl.errors import UsageError
from lwcgen.generator.analysis.cones import linearise, tabulate
from lwcgen.generator.analysis.readings import DECRYPTION, Readings
from lwcgen.generator.options import Options


def phrasings(cipher: Cipher, wanted: Sequence[int], options: Options) -> Iterator[Readings]:
    """The cipher with its formulas as they are, and with those that are S-boxes as tables."""
    routines = [cipher.encryption, *([cipher.decryption] if DECRYPTION in wanted else [])]
    if options.schedule == "on-the-fly":
        raise UsageError("--schedule on-the-fly is not supported")
    schedule, plain = linearise(cipher.schedule, routines)
    yield Readings(schedule, plain, cipher.source.text)
    tabled_schedule, tabled = tabulate(schedule, plain)
    if tabled_schedule is not schedule or any(map(is_not, tabled, plain)):
        yield Readings(tabled_schedule, tabled, cipher.source.text)
