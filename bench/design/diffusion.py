"""The rounds of encryption after which every bit of the state depends on every bit of the block."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise

from lwcgen.bench.design.dependence import Dependence, is_nonlinear
from lwcgen.dsl import Cipher
from lwcgen.dsl.ir import Depends, Node, Routine
from lwcgen.dsl.wording import count

Pass = tuple[tuple[str, int], ...]  # the variables of nested loops, outermost first


@dataclass(frozen=True, slots=True)
class Diffusion:
    rounds: int | None  # None if it is never reached
    total_rounds: int
    loop: str | None  # the variable of the loop whose passes were taken for rounds

    def __str__(self) -> str:
        if self.loop is None:
            return f"{'reached' if self.rounds else 'never'}; there is no loop to count rounds by"
        total = count(self.total_rounds, "round")
        verdict = f"after {self.rounds} of {total}" if self.rounds else f"not within {total}"
        return f"{verdict} (passes of the loop over `{self.loop}`)"


def diffusion_of(cipher: Cipher) -> Diffusion:
    routine = cipher.encryption
    is_linear = not any(map(is_nonlinear, routine.nodes))
    dependence = Dependence(routine)
    rounds, reached, loop = 0, None, None
    for label, nodes, state in _stretches(routine):
        if bool(label) if is_linear else _is_round(label, nodes):
            rounds += 1
            loop = loop or (label[-1][0] if label else None)
        if reached is None:
            dependence.follow(nodes)
            if state and all(map(dependence.is_full, state)):
                reached = max(rounds, 1)
    return Diffusion(reached, max(rounds, 1), loop)


def _is_round(label: Pass, nodes: Sequence[Node]) -> bool:
    """A round may stand outside the loop, but whitening is none, even by addition."""
    return any(
        label or all(operand.depends is Depends.BLOCK for operand in node.operands)
        for node in filter(is_nonlinear, nodes)
    )


def _stretches(routine: Routine) -> Iterator[tuple[Pass, list[Node], list[Node]]]:
    """Each pass, and what lies between loops: its nodes, and the words still needed afterwards."""
    nodes = [node for node in routine.nodes if node.depends is Depends.BLOCK]
    depth = _depth_of_rounds(nodes)
    last_use = {routine.result: len(nodes)}
    for index, node in reversed(list(enumerate(nodes))):
        for operand in node.operands if node in last_use else ():
            last_use.setdefault(operand, index)
    state: list[Node] = []
    done = 0
    for label, group in groupby(nodes, lambda node: node.origin.passes[:depth]):
        stretch = list(group)
        done += len(stretch)
        state = [node for node in (*state, *stretch) if last_use.get(node, 0) >= done]
        yield label, stretch, state


def _depth_of_rounds(nodes: Sequence[Node]) -> int:
    """An inner loop has the rounds if it has all the nonlinear work, each pass feeding the next.

    So steps of several rounds are looked into, and a round's loop over cells is not.
    """
    depth = 1
    looped = [node for node in nodes if node.origin.passes and is_nonlinear(node)]
    while looped and all(len(node.origin.passes) > depth for node in looped):
        outer = looped[0].origin.passes[:depth]
        passes: dict[tuple[str, int], list[Node]] = defaultdict(list)
        for node in looped:
            if node.origin.passes[:depth] == outer:
                passes[node.origin.passes[depth]].append(node)
        is_one_loop = len({variable for variable, _ in passes}) == 1
        if not (is_one_loop and all(_feeds(nodes, *pair) for pair in pairwise(passes.values()))):
            break
        depth += 1
    return depth


def _feeds(nodes: Sequence[Node], earlier: Sequence[Node], later: Sequence[Node]) -> bool:
    reached = set(earlier)
    for node in nodes[nodes.index(earlier[0]) : nodes.index(later[-1]) + 1]:
        if not reached.isdisjoint(node.operands):
            reached.add(node)
    return not reached.isdisjoint(later)
