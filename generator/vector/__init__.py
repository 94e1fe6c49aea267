"""C with intrinsics for x86-64: tables, vector permutes and bitslicing, picked at run time."""

from lwcgen.generator.emit.pipeline import Output, render_variant
from lwcgen.generator.emit.request import Request
from lwcgen.generator.progress import Progress
from lwcgen.generator.vector.choice import choose


def prepare(request: Request, progress: Progress | None) -> Output:
    return render_variant(request, choose(request, progress))
