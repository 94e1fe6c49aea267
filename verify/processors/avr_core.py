"""The state of an AVR core: registers, flags, the stack, and its two address spaces."""

from lwcgen.toolchain.image import Image
from lwcgen.verify.logic import words
from lwcgen.verify.logic.graph import Bit, Graph, Word
from lwcgen.verify.processors.drift import Drift
from lwcgen.verify.processors.faults import FaultError
from lwcgen.verify.processors.memory import Memory, read_constant
from lwcgen.verify.processors.processor import Processor, numbered

SREG_BITS = "CZNVSHTI"


class AvrCore(Processor):
    register_names = numbered(32)
    flag_names = SREG_BITS.replace("Z", "")
    word_alignment = 1

    def __init__(self, graph: Graph, image: Image, flash_bytes: int) -> None:
        super().__init__(graph, image, flash_bytes)
        self.drift: Drift | None = None
        self.rampz: Word = ()
        self.sp: Word = ()
        self._return_bytes = 3 if flash_bytes > 1 << 17 else 2
        self._stack_seen: Word = ()

    def prepare(self, memory: Memory) -> None:
        super().prepare(memory)
        self.rampz = self.graph.unknown("RAMPZ", 8)
        self.sp = self.pointer(memory.stack.stop - 1)

    def pointer(self, address: int) -> Word:
        return self.drift.pointer(address) if self.drift else words.constant(address, 16)

    def fixed(self, word: Word, what: str) -> int:
        return super().fixed(self._settle(word), what)

    def pair(self, low: int) -> Word:
        return self.registers[low] + self.registers[low + 1]

    def set_pair(self, low: int, word: Word) -> None:
        self.registers[low], self.registers[low + 1] = word[:8], word[8:16]

    def set_flag(self, name: str, bit: Bit) -> None:
        if name == "Z":
            self.tested = (bit ^ 1,)
        else:
            self.flags[name] = bit

    def set_flags(self, result: Word, overflow: Bit) -> None:
        self.set_result_flags(result)
        self.flags["V"] = overflow
        self.flags["S"] = self.graph.xor(result[-1], overflow)

    def advance(self, pointer: Word, amount: int) -> Word:
        nominal = self.drift.nominal(pointer) if self.drift else None
        if nominal is None:
            return words.offset(self.graph, pointer, amount)
        return self.pointer(nominal + amount)

    def load(self, address: Word, size: int, alignment: int = 1) -> Word:
        self.require_unguarded()
        self._follow_stack()
        if self.drift is None:
            return super().load(address, size)
        nominal = self.drift.nominal(address)
        if nominal is None:
            return self.load_constant(address, from_flash=False)
        return self.memory.load(nominal, size)

    def load_constant(self, address: Word, from_flash: bool) -> Word:
        self.require_unguarded()
        constants = self.program.code if from_flash else self.program.data
        at = words.known(self._settle(address))
        if at is None:
            return self.look_up(constants, address, 1)
        if byte := read_constant(constants, at, 1):
            return byte
        raise FaultError(f"reads {at:#x}, where there is no constant data")

    def store(self, address: Word, word: Word, alignment: int = 1) -> None:
        self.require_unguarded()
        self._follow_stack()
        self.memory.store(self._locate(address, "the address of a store"), word)

    def push(self, byte: Word) -> None:
        address, self.sp = self.sp, self.advance(self.sp, -1)
        self.store(address, byte)

    def pop(self) -> Word:
        byte = self.load(self.advance(self.sp, 1), 1)
        self.sp = self.advance(self.sp, 1)
        self._follow_stack()
        return byte

    def call_to(self, target: int) -> None:
        for byte in words.split(words.constant(self.pc // 2, 8 * self._return_bytes), 8):
            self.push(byte)
        self.jump(target)

    def return_address(self) -> int:
        high_first = [self.pop() for _ in range(self._return_bytes)]
        return 2 * self.fixed(sum(reversed(high_first), ()), "a return address")

    def skip_if(self, condition: Bit) -> None:
        self.require_unguarded()
        self.execute_if(self._settle((condition,))[0] ^ 1)

    def _settle(self, word: Word) -> Word:
        return self.drift.settle(word) if self.drift else word

    def _locate(self, address: Word, what: str) -> int:
        """The nominal address of a byte in a buffer or on the stack."""
        nominal = self.drift.nominal(address) if self.drift else None
        if nominal is not None:
            return nominal
        at = self.fixed(address, what)
        if self.drift:
            raise FaultError(f"uses {at:#x}, outside its arguments and its own stack")
        return at

    def _follow_stack(self) -> None:
        """The pointer is written in halves, so it counts only once memory is used again."""
        if self.sp is not self._stack_seen:
            self.memory.move_stack(self._locate(self.sp, "the stack pointer") + 1)
            self._stack_seen = self.sp

    def _enter(self) -> None:
        self._stack_seen = ()
        self.pc = self.home
        self.call_to(self.home)

    def _state(self) -> dict[str, Word]:
        interrupts = (self.flags["I"],)
        return {"the stack pointer": self.sp, "RAMPZ": self.rampz, "the I flag": interrupts}
