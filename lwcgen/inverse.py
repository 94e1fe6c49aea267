"""Keeps a written `decrypt` that is wrong from being compiled."""

from lwcgen.dsl import Cipher
from lwcgen.dsl.errors import LwcgenError


class UnprovedInverseError(LwcgenError):
    """A written `decrypt` that was neither proved nor refuted."""

    exit_status = 3


def require_true_inverse(cipher: Cipher, only: str | None) -> None:
    """An undecided proof stops nothing where a derived decryption serves instead."""
    written = cipher.written_decryption
    if only == "encrypt" or written is None:
        return

    from lwcgen.verify.inverse import prove_inverse
    from lwcgen.verify.limits import DEFAULT_TIMEOUT, Deadline, UndecidedError

    try:
        prove_inverse(cipher, Deadline(DEFAULT_TIMEOUT))
    except UndecidedError as error:
        if cipher.decryption is written:
            raise UnprovedInverseError(
                f"cannot tell whether `decrypt` is the inverse of `encrypt`: {error}; "
                "--only encrypt does without it"
            ) from None
