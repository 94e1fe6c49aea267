"""Whatever the spec strategy draws is valid and can be decrypted."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.strategies import STRUCTURES, keys_and_blocks, specs

from lwcgen import dsl


@pytest.mark.parametrize("structure", STRUCTURES)
@settings(max_examples=40, derandomize=True, database=None, deadline=None)
@given(data=st.data())
def test_decrypt_inverts_encrypt(structure, data):
    cipher = dsl.loads(data.draw(specs([structure])))
    key, block = data.draw(keys_and_blocks(cipher))
    assert cipher.decrypt(key, cipher.encrypt(key, block)) == block
