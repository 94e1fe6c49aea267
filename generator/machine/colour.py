"""Proposes a register for each virtual register.

Ranges that are tied or copied merge into webs, the most often run first. Webs then take registers,
the most constrained first. A web that fits nowhere is cut up; what still fits nowhere gets no
proposal, and `assign` makes room for it.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from random import Random
from typing import NamedTuple

from lwcgen.generator.machine.ir import mask_of
from lwcgen.generator.machine.ranges import Move, Ranges, span

_PAIRING_DISTANCE = 12  # instructions between two copies that may become one


class Prices(NamedTuple):
    order: tuple[int, ...]  # the registers at hand, the cheapest first
    first_use: dict[int, float]  # what it costs to write each at all
    pairs: bool


@dataclass(slots=True, eq=False)
class _Web:
    members: list[int]
    range: int
    allowed: int
    register: int | None = None
    copies: list[tuple[float, _Web]] = field(default_factory=list)
    quads: list[_Quad] = field(default_factory=list)


class _Quad(NamedTuple):
    """Two copies that are one instruction if each side is a pair, seen from one of four webs."""

    weight: float
    mate: _Web  # on the same side of the other copy
    across: _Web  # on the other side of the same copy
    diagonal: _Web


def colour(ranges: Ranges, prices: Prices, seed: int) -> list[int | None]:
    """Seed 0 takes choices in their natural order; other seeds shuffle them."""
    return _Colouring(ranges, prices, Random(seed) if seed else None).proposals()


class _Colouring:
    def __init__(self, ranges: Ranges, prices: Prices, random: Random | None) -> None:
        self.ranges, self.prices, self.random = ranges, prices, random
        self.everything = mask_of(prices.order)
        self.busy = dict.fromkeys(prices.order, 0)
        self.webs = [
            _Web([value], live, allowed & self.everything)
            for value, (live, allowed) in enumerate(zip(ranges.range, ranges.allowed, strict=True))
        ]

    def proposals(self) -> list[int | None]:
        self.reserve()
        self.coalesce()
        self.relate()
        waiting = [web for web in dict.fromkeys(self.webs) if web.register is None]
        if self.random and self.random.random() < 0.5:
            self.random.shuffle(waiting)
        waiting.sort(key=self.urgency)
        failed = [web for web in waiting if not self.place_with_mates(web)]
        for web in failed:
            self.cut(web)
        return [web.register for web in self.webs]

    def urgency(self, web: _Web) -> tuple[float, ...]:
        favoured = sum(self.ranges.favoured.get(each, (0, 0))[1] for each in web.members)
        paired = max((quad.weight for quad in web.quads), default=0)
        return -paired, web.allowed.bit_count(), -favoured

    def take(self, web: _Web, register: int) -> None:
        web.register = register
        self.busy[register] |= web.range

    def reserve(self) -> None:
        """Places what has no choice. Where two collide, the longer is to be moved away."""
        fixed = [web for web in self.webs if web.allowed.bit_count() == 1]
        for web in sorted(fixed, key=lambda web: web.range.bit_count()):
            register = web.allowed.bit_length() - 1
            if self.busy[register] & web.range:
                readable = self.ranges.readable[web.members[0]] & self.everything
                web.allowed = self.everything if readable == web.allowed else readable
            else:
                self.take(web, register)

    def coalesce(self) -> None:
        affinities = list(self.ranges.affinities)
        if self.random:
            self.random.shuffle(affinities)
        # A tie that may commute is settled after those that may not, and after the back edge.
        affinities.sort(key=lambda each: (-each.weight, each.rank + 1.5 * (len(each.sources) - 1)))
        webs = self.webs
        for _, _, result, sources in affinities:
            if len(sources) > 1:
                if webs[result] is webs[sources[1]]:
                    continue
                sources = self.ordered(result, sources)
            for source in sources:
                if self.merge(webs[result], webs[source]):
                    break

    def ordered(self, result: int, sources: tuple[int, ...]) -> tuple[int, ...]:
        if self.random and self.random.random() < 0.3:
            return sources[::-1]
        start = self.ranges.start
        if self.webs[result].allowed != self.everything:  # constrain the shorter range
            return tuple(sorted(sources, key=lambda source: -start[source]))
        return tuple(sorted(sources, key=start.__getitem__))

    def merge(self, one: _Web, other: _Web) -> bool:
        if one is other:
            return True
        if not one.allowed & other.allowed or one.range & other.range:
            return False
        for fixed, free in ((one, other), (other, one)):
            if fixed.register is not None and free.register is None:
                if self.busy[fixed.register] & free.range:
                    return False
                self.take(free, fixed.register)
        if len(one.members) < len(other.members):
            one, other = other, one
        one.members += other.members
        one.range |= other.range
        one.allowed &= other.allowed
        for member in other.members:
            self.webs[member] = one
        return True

    def relate(self) -> None:
        """Notes the copies that remain, and matches them up in twos."""
        webs = self.webs
        moves = [move for move in self.ranges.moves if webs[move.result] is not webs[move.source]]
        for move in moves:
            webs[move.result].copies.append((move.weight, webs[move.source]))
            webs[move.source].copies.append((move.weight, webs[move.result]))
        if not self.prices.pairs:
            return
        unmatched: list[Move] = []
        for move in moves:
            if self.random and self.random.random() < 0.1:
                continue
            unmatched = [
                each
                for each in unmatched
                if each.run == move.run and move.position - each.position <= _PAIRING_DISTANCE
            ]
            partner = next((each for each in reversed(unmatched) if self.match(each, move)), None)
            if partner is None:
                unmatched.append(move)
            else:
                unmatched.remove(partner)

    def match(self, first: Move, second: Move) -> bool:
        """Plans to make `second` where `first` is, if that can be."""
        a, b = self.webs[first.result], self.webs[second.result]
        c, d = self.webs[first.source], self.webs[second.source]
        early = span(first.position, second.position)
        if a is b or c is d or a is d or b is c or b.range & early:
            return False
        if self.ranges.start[second.source] >= first.position:
            return False
        if not (_may_pair(a, b) and _may_pair(c, d)):
            return False
        if b.register is None:
            b.range |= early
        for web, *others in ((a, b, c, d), (b, a, d, c), (c, d, a, b), (d, c, b, a)):
            web.quads.append(_Quad(first.weight, *others))
        return True

    def place_with_mates(self, web: _Web) -> bool:
        if web.register is None and not self.place(web):
            return False
        for quad in web.quads:
            if quad.mate.register is None:
                self.place(quad.mate)
        return True

    def fits(self, web: _Web, register: int) -> bool:
        return bool(web.allowed >> register & 1) and not self.busy[register] & web.range

    def place(self, web: _Web) -> bool:
        busy, first_use = self.busy, self.prices.first_use
        favours = [self.ranges.favoured[x] for x in web.members if x in self.ranges.favoured]
        indifferent = not (web.quads or web.copies or favours)
        best, best_gain = None, 0.0
        for register in self.prices.order:
            if not web.allowed >> register & 1 or busy[register] & web.range:
                continue
            gain = 0.0 if busy[register] else -first_use[register] - 1e-6
            if indifferent:
                if not gain:
                    best = register
                    break
            else:
                gain += sum(weight for weight, other in web.copies if other.register == register)
                gain += sum(self.pairing(register, quad) for quad in web.quads)
                gain += sum(weight for mask, weight in favours if mask >> register & 1)
            if best is None or gain > best_gain:
                best, best_gain = register, gain
        if best is not None:
            self.take(web, best)
        return best is not None

    def pairing(self, register: int, quad: _Quad) -> float:
        weight, mate, across, diagonal = quad
        if across.register is not None and (across.register ^ register) & 1:
            return 0
        if diagonal.register is not None and not (diagonal.register ^ register) & 1:
            return 0
        if mate.register is not None:
            return weight if mate.register == register ^ 1 else 0
        return weight if self.fits(mate, register ^ 1) else 0

    def cut(self, web: _Web) -> None:
        """Places a web in pieces, each as long as some register is free."""
        if web.register is not None:
            return
        ranges = self.ranges
        pieces: list[_Web] = []
        for value in sorted(web.members, key=ranges.start.__getitem__):
            alone = _Web([value], ranges.range[value], ranges.allowed[value] & self.everything)
            if not self.has_room(alone):
                alone.allowed = self.everything
            if pieces:
                last = pieces[-1]
                longer = _Web([*last.members, value], last.range | alone.range, alone.allowed)
                longer.allowed &= last.allowed
                if self.has_room(longer):
                    pieces[-1] = longer
                    continue
                self.place(last)
            pieces.append(alone)
        self.place(pieces[-1])
        for piece in pieces:
            for value in piece.members:
                self.webs[value] = piece

    def has_room(self, web: _Web) -> bool:
        return any(self.fits(web, register) for register in self.prices.order)


def _may_pair(one: _Web, other: _Web) -> bool:
    evens = 0x5555_5555_5555_5555
    neighbours = (one.allowed & evens) << 1 | one.allowed >> 1 & evens
    return bool(neighbours & other.allowed)
