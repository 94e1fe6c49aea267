"""Small specs for each kind of x86 kernel, and a program that runs every call of a library."""

from support.emitted import STRICT, emit, run_on_host, write_toy

from lwcgen import dsl

_SBOX = "sbox S: u4 -> u4 = [0xC, 5, 6, 0xB, 9, 0, 0xA, 0xD, 3, 0xE, 0xF, 8, 4, 7, 1, 2]"

# A bit permutation, and a key that is no whole number of vectors.
BITS = f"""cipher toy
byteorder big
block state: u64
key k: u72
{_SBOX}
perm P to [16 * i % 63 for i in 0..63] ++ [63]
schedule rk: u64[5] {{
    for r in 0..5 {{
        rk[r] = k[71:8]
        k <<<= 13
        k[71:68] = S(k[71:68] ^ r)
    }}
}}
encrypt {{
    for r in 0..5 {{ state = P(S(state ^ rk[r])) }}
}}
"""

# A dense matrix, round constants, and a block of one and a half registers.
CELLS = f"""cipher toy
byteorder big
block state: u4[4][6]
{_SBOX}
matrix M over 0x13 = [[4, 1, 2, 2], [8, 6, 5, 6], [0xB, 0xE, 0xA, 9], [2, 2, 0xF, 0xB]]
encrypt {{
    for r in 0..3 {{
        state[0][0] ^= r + 1
        state = M([[S(state[i][(j + i) % 6]) for j in 0..6] for i in 0..4])
    }}
}}
"""


def arx(bits, words=2, turns=True):
    """Additions, fixed rotations and, if it `turns`, rotations by the data."""
    return f"""cipher toy
byteorder big
block x: u{bits}[{words}]
key k: u{bits}[3]
encrypt {{
    for r in 0..7 {{
        let a, b = r % {words}, (r + 1) % {words}
        x[a] = ((x[a] >>> 8) + x[b]) ^ k[r % 3] ^ r
        x[b] = (x[b] <<< {"x[a]" if turns else 3}) - (x[a] >> 1)
    }}
}}
"""


COUNTS = (0, 1, 2, 9, 31, 64, 129, 255, 256, 300)
STREAM_BLOCKS = 9

_MAIN = """
#include <stdio.h>
#include <string.h>
#include "@.h"

extern struct { unsigned vendor, type, subtype, features; } __cpu_model;

#define BLOCK @@_BLOCK_BYTES
#define MOST (300 * 9 * BLOCK)

static uint8_t given[MOST + 300 * @@_KEY_BYTES], area[1 + MOST + 1], ivs[300 * BLOCK];
#define RUN(length, call) \\
    memcpy(data, given, (length) + 1), call, fwrite(data, 1, (length) + 1, stdout)

int main(void)
{
    static const size_t counts[] = {COUNTS};
    static const unsigned hidden[] = {0, 1u << 10, 1u << 6}; /* nothing, AVX2, then SSSE3 too */
    uint8_t *data = area + 1;

    for (size_t i = 0; i != sizeof given; i++) given[i] = (uint8_t)(i * i / 7 + i / 251);
    for (size_t level = 0; level != 3; level++) {
        __cpu_model.features &= ~hidden[level];
        for (size_t i = 0; i != sizeof counts / sizeof *counts; i++) {
            size_t n = counts[i];
#if @@_KEY_BYTES
            @_keys forwards;
            @_decrypt_keys backwards;

            @_encrypt_schedule(given, &forwards);
            @_decrypt_schedule(given, &backwards);
            RUN(n * BLOCK, @_encrypt_blocks(data, n, &forwards));
            RUN(n * BLOCK, @_decrypt_blocks(data, n, &backwards));
            RUN(n * BLOCK, @_encrypt_each(data, n, given));
            RUN(n * BLOCK, @_decrypt_each(data, n, given));
            memcpy(ivs, given, sizeof ivs);
            RUN(n * 9 * BLOCK, @_cbc_encrypt_streams(data, n, 9, ivs, given));
            fwrite(ivs, BLOCK, n, stdout);
#else
            (void)ivs;
            RUN(n * BLOCK, @_permute_blocks(data, n));
            RUN(n * BLOCK, @_unpermute_blocks(data, n));
#endif
        }
        if (@_selftest() != 0) return 1;
    }
    return 0;
}
"""


def load(text):
    return dsl.loads(text, "toy.lwc")


def emit_text(folder, text, **options):
    return emit(folder, write_toy(folder, text), arch="x86-64", **options)


def xor(left, right):
    return bytes(a ^ b for a, b in zip(left, right, strict=True))


def check_every_call(emitted, *flags, compiler="gcc"):
    """Each call, at an odd address, on each level that this machine has, against the spec."""
    prefix = emitted.manifest.prefix
    main = _MAIN.replace("COUNTS", ", ".join(map(str, COUNTS)))
    main = main.replace("@@", prefix.upper()).replace("@", prefix)
    printed = run_on_host(
        emitted.directory, main, emitted.sources, *STRICT, *flags, compiler=compiler
    )
    assert printed == 3 * _expected(emitted.cipher)


def _expected(cipher):
    size, most = cipher.block_bytes, max(COUNTS)
    length = most * (STREAM_BLOCKS * size + cipher.key_bytes)
    given = bytes((i * i // 7 + i // 251) % 256 for i in range(length))
    blocks = [given[at * size :][:size] for at in range(most * STREAM_BLOCKS)]
    keys = [given[at * cipher.key_bytes :][: cipher.key_bytes] for at in range(most)]
    calls = [
        list(map(direction, each, blocks))
        for each in ([keys[0]] * most, keys)[: 1 + bool(cipher.key_bytes)]
        for direction in (cipher.encrypt, cipher.decrypt)
    ]
    ivs = []
    if cipher.key_bytes:
        calls.append([])
        for number, (key, iv) in enumerate(zip(keys, blocks, strict=False)):
            chain = [iv]
            for block in blocks[number * STREAM_BLOCKS :][:STREAM_BLOCKS]:
                chain.append(cipher.encrypt(key, xor(block, chain[-1])))
            calls[-1].append(b"".join(chain[1:]))
            ivs.append(chain[-1])
    printed = b""
    for count in COUNTS:
        for results in calls:
            changed = b"".join(results[:count])
            printed += changed + given[len(changed) : len(changed) + 1]
        printed += b"".join(ivs[:count])
    return printed
