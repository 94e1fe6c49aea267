"""C with intrinsics for x86-64."""

from lwcgen.generator.emit.fitting import Progress, search_within_part
from lwcgen.generator.emit.pipeline import Output, render_variant
from lwcgen.generator.emit.request import Request


def prepare(request: Request, progress: Progress) -> Output:
    return render_variant(request, search_within_part(request, progress))
