"""Generates a scheme's library, and calls it on a simulator beside the interpreter."""

from random import Random

from support.emitted import STRICT, Emitted

from lwcgen.dsl.schemes.scheme import Kind
from lwcgen.dsl.schemes.tracing.declarations import length_of
from lwcgen.generator.emit.request import make_request
from lwcgen.generator.options import Options
from lwcgen.generator.pipeline import generate
from lwcgen.toolchain.simulator import Buffer, Simulator

BACKWARD = {Kind.AEAD: "open", Kind.MAC: "check_mac"}


class Library:
    def __init__(self, scheme, directory, **options):
        self.scheme = scheme
        request = make_request(scheme, Options(**options), "p", directory)
        self.manifest = generate(request).manifest
        self.objects = Emitted(scheme, directory, self.manifest).objects(*STRICT)
        self.parameters = self.manifest.scheme.parameters
        self._random = Random(0)

    @property
    def flash_bytes(self):
        return self.objects.link(f"p_{name}" for name in self.manifest.predicted.cycles).flash_bytes

    def simulator(self):
        return Simulator(self.objects.link())

    def inputs(self, lengths):
        scheme = self.scheme
        sizes = {"key": scheme.key_bytes, "nonce": scheme.nonce_bytes, "tag": scheme.tag_bytes}
        sizes |= {"digest": scheme.digest_bytes, "data": 0, "ad": 0, "custom": 0}
        names = ("key", *(x for x in sizes if x in scheme.forward.arguments))
        return {x: self._random.randbytes(lengths.get(length_of(x), sizes[x])) for x in names}

    def arguments(self, inputs, lengths, aligned=False):
        """Unless `aligned`, every buffer is as far off alignment as the options allow."""
        skew = 0 if aligned or self.manifest.api.aligned else 1
        opaque = {"keys": self.manifest.api.keys_bytes, "state": self.manifest.scheme.state_bytes}
        buffers = {name: Buffer(data, skew) for name, data in inputs.items()}
        return buffers | {x: Buffer(self._random.randbytes(n)) for x, n in opaque.items()} | lengths

    def call(self, simulator, name, arguments):
        return simulator.call(f"p_{name}", *(arguments[each] for each in self.parameters[name]))

    def check(self, simulator, lengths, aligned=False):
        """Runs each function for a whole message, and returns their results."""
        scheme, inputs = self.scheme, self.inputs(lengths)
        given = {name: data for name, data in inputs.items() if name != "key"}
        _, expected = scheme.run(scheme.forward, inputs["key"], **given)
        arguments, results = self.arguments(inputs, lengths, aligned), {}
        for name in self.manifest.predicted.cycles:
            results[name] = self.call(simulator, name, arguments)
            if name == scheme.kind.value:
                assert {x: arguments[x].contents for x in given} == {x: expected[x] for x in given}
        if backward := BACKWARD.get(scheme.kind):
            assert results[backward].returned & 0xFFFF == 0
            assert arguments["data"].contents == inputs["data"]
        return results
