"""A parsed spec, from which each of its instances can be made."""

import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from lwcgen.dsl import limits, syntax, vectors
from lwcgen.dsl.cipher import Cipher
from lwcgen.dsl.errors import Source, SpecWarning, UsageError, blaming
from lwcgen.dsl.layout import Layout
from lwcgen.dsl.parsing.names import check_names
from lwcgen.dsl.parsing.outline import check_outline
from lwcgen.dsl.parsing.parser import parse
from lwcgen.dsl.tracing.declarations import Traces, trace
from lwcgen.dsl.wording import did_you_mean, listing

_FRAMES_PER_LEVEL = 10  # of Python's stack, at most, for each level that a spec nests
_NO_KEY = Layout((), (), big_endian=False)


class Family:
    def __init__(self, source: Source) -> None:
        self.source = source
        with blaming(source), _room_to_nest():
            self.spec = parse(source.text)
            check_outline(self.spec)
            check_names(self.spec)
        self._instances = {instance.name.text: instance for instance in self.spec.instances()}

    @property
    def instances(self) -> tuple[str, ...]:
        return tuple(self._instances)

    def cipher(self, name: str | None = None, defines: Mapping[str, int] | None = None) -> Cipher:
        """The instance of that name, or the first, with `defines` overriding its params."""
        instance = self._instance(self.instances[0] if name is None else name)
        defines = dict(defines or {})
        self._check_defines(defines)
        with blaming(self.source), _room_to_nest():
            traces = trace(self.spec, instance, defines)
            return self._cipher(instance, defines, traces)

    def _cipher(self, instance: syntax.Instance, defines: dict[str, int], traces: Traces) -> Cipher:
        block, key = traces.layouts["block"], traces.layouts.get("key", _NO_KEY)
        warning: SpecWarning | None
        if traces.changed_params and instance.tests:
            tests = []
            warning = vectors.skipped_tests_notice(self.source, instance, traces.changed_params)
        else:
            sizes = key.bits // 8, block.bits // 8
            tests = [vectors.read_vector(test, *sizes) for test in instance.tests]
            warning = vectors.weak_tests_warning(self.source, instance, tests)
        return Cipher(
            name=self.spec.name.text,
            instance=instance.name.text,
            params=traces.params,
            defines=defines,
            source=self.source,
            tests=tuple(tests),
            warnings=(warning,) if warning else (),
            block_layout=block,
            key_layout=key,
            schedule=tuple(traces.schedule),
            encryption=traces.routines["encrypt"],
            history=traces.histories["encrypt"],
            written_decryption=traces.routines.get("decrypt"),
        )

    def _instance(self, name: str) -> syntax.Instance:
        if name not in self._instances:
            hint = did_you_mean(name, self.instances)
            message = f"{self.source.path} has no instance `{name}`, only {listing(self.instances)}"
            raise UsageError(f"{message}; {hint}" if hint else message)
        return self._instances[name]

    def _check_defines(self, defines: Mapping[str, int]) -> None:
        params = [d.name.text for d in self.spec.declarations if isinstance(d, syntax.Param)]
        for name, value in defines.items():
            if name not in params:
                others = f"it has {listing(params)}" if params else "it has none"
                hint = did_you_mean(name, params) or others
                raise UsageError(f"`{name}` is not a `param` of {self.source.path}; {hint}")
            if type(value) is not int or value.bit_length() > limits.BITS:
                raise UsageError(f"`{name}` must be an integer of at most {limits.BITS} bits")


@contextmanager
def _room_to_nest() -> Iterator[None]:
    usual = sys.getrecursionlimit()
    sys.setrecursionlimit(usual + _FRAMES_PER_LEVEL * limits.NESTING)
    try:
        yield
    finally:
        sys.setrecursionlimit(usual)
