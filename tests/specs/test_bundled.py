"""The bundled specs compute the ciphers that they name."""

import re
from functools import cache

import pytest
from support.vectors import INSTANCES, vectors

from lwcgen import dsl

load = cache(dsl.load)
every_instance = pytest.mark.parametrize("instance", INSTANCES)


def all_differ(data):
    return len(set(data)) == len(data)


def test_the_bundled_instances_are_those_with_vectors():
    names = [name for family in dsl.bundled().values() for name in family]
    assert sorted(names) == sorted(INSTANCES)


@every_instance
def test_encrypts_the_vectors(instance):
    for key, plain, cipher in vectors(instance):
        assert load(instance).encrypt(key, plain) == cipher


@every_instance
def test_decrypts_the_vectors(instance):
    for key, plain, cipher in vectors(instance):
        assert load(instance).decrypt(key, cipher) == plain


@every_instance
def test_carries_a_passing_test_that_would_show_a_wrong_byte_order(instance):
    cipher = load(instance)
    cipher.check_tests()
    assert any(all_differ(test.key) and all_differ(test.plain) for test in cipher.tests)
    assert not cipher.warnings


@pytest.mark.parametrize("family", sorted(dsl.bundled()))
def test_leaves_decryption_to_be_derived(family):
    assert not re.search(r"^decrypt\b", load(family).source.text, re.MULTILINE)


@pytest.mark.parametrize("family", sorted(set(dsl.bundled()) - {"prince"}))
def test_can_be_cut_to_fewer_rounds(family):
    full = load(family)
    reduced = dsl.load(family, defines={"STEPS" if family == "led" else "ROUNDS": 3})
    key, plain, cipher = vectors(full.instance)[-1]
    assert reduced.encrypt(key, plain) not in (plain, cipher)
    assert reduced.decrypt(key, reduced.encrypt(key, plain)) == plain
