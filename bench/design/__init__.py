"""What a designer weighs against cost: properties of the S-boxes, matrices and rounds."""

from collections.abc import Iterator
from dataclasses import dataclass

from lwcgen.bench.design.branches import MatrixMetrics, matrices_of
from lwcgen.bench.design.diffusion import Diffusion, diffusion_of
from lwcgen.bench.design.sboxes import SBoxMetrics, sboxes_of
from lwcgen.dsl import Cipher

CAVEAT = "These figures are not a security analysis: a cipher with good ones may still be broken."


@dataclass(frozen=True, slots=True)
class Design:
    sboxes: tuple[SBoxMetrics, ...]
    matrices: tuple[MatrixMetrics, ...]
    diffusion: Diffusion

    def lines(self) -> Iterator[str]:
        yield from (f"S-box {sbox.name}: {sbox}" for sbox in self.sboxes)
        yield from (f"matrix {matrix.name}: {matrix}" for matrix in self.matrices)
        yield f"full diffusion: {self.diffusion}"


def design_of(cipher: Cipher) -> Design:
    return Design(sboxes_of(cipher), matrices_of(cipher), diffusion_of(cipher))
