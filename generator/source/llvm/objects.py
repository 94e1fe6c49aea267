"""Optimises a module and compiles it for a target, with no tool but llvmlite."""

from llvmlite import binding, ir

from lwcgen.generator.backend import Frame
from lwcgen.generator.source.llvm.module import build_module
from lwcgen.generator.source.unit import Unit

# The triple of each architecture, and the CPU unless a part names it.
_TARGETS = {
    "avr": ("avr", None),
    "msp430": ("msp430", "msp430"),
    "cortex-m3": ("thumbv7m-none-eabi", "cortex-m3"),
    "cortex-m0": ("thumbv6m-none-eabi", "cortex-m0"),
    "x86-64": ("x86_64-unknown-linux-gnu", "x86-64"),
}


def llvm_files(unit: Unit, frame: Frame) -> dict[str, bytes]:
    arch, part = unit.placement.architecture.name, unit.placement.part
    triple, cpu = _TARGETS[arch]
    if cpu is None:
        assert part is not None
        cpu = part.name
    features = ",".join(f"+reserve-{name}" for name in unit.placement.environment.reserved)
    machine = target(triple).create_target_machine(
        cpu, features, reloc="pic" if arch == "x86-64" else "static", codemodel="default"
    )
    module = build_module(unit, frame, sections=True)
    # A plan is optimised already. On these CPUs the passes over IR would add multiplications,
    # calls of memset and branches on secrets, so only the code generator's own passes run.
    compiled = optimised(module, machine, level=2 if arch in ("cortex-m3", "x86-64") else 0)
    comment = "".join(f"; {line}".rstrip() + "\n" for line in frame.banner)
    return {
        f"{frame.prefix}.ll": f"{comment}\n{module}\n".encode(),
        f"{frame.prefix}.o": machine.emit_object(compiled),
    }


def target(triple: str) -> binding.Target:
    binding.initialize_all_targets()
    binding.initialize_all_asmprinters()
    binding.initialize_native_asmparser()
    return binding.Target.from_triple(triple)


def optimised(module: ir.Module, machine: binding.TargetMachine, level: int) -> binding.ModuleRef:
    """Also sets the target of `module`."""
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    parsed = binding.parse_assembly(str(module))
    parsed.verify()
    # The plan has chosen how far to unroll.
    tuning = binding.create_pipeline_tuning_options(speed_level=level)
    tuning.loop_unrolling = tuning.loop_vectorization = tuning.slp_vectorization = False
    passes = binding.create_pass_builder(machine, tuning)
    passes.getModulePassManager().run(parsed, passes)
    return parsed
