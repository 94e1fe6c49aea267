"""What CBC and CTR should give, as NIST SP 800-38A defines them over any block function."""

from collections.abc import Callable

Encrypt = Callable[[bytes], bytes]


def cbc_encrypt(encrypt: Encrypt, plain: bytes, iv: bytes) -> bytes:
    chain = [iv]
    for start in range(0, len(plain), len(iv)):
        chain.append(encrypt(_xor(plain[start : start + len(iv)], chain[-1])))
    return b"".join(chain[1:])


def ctr_xor(encrypt: Encrypt, data: bytes, counter: bytes) -> bytes:
    size, first = len(counter), int.from_bytes(counter)
    counters = ((first + step) % 256**size for step in range(-(-len(data) // size)))
    stream = b"".join(encrypt(value.to_bytes(size)) for value in counters)
    return _xor(data, stream[: len(data)])


def _xor(left: bytes, right: bytes) -> bytes:
    return bytes(a ^ b for a, b in zip(left, right, strict=True))
