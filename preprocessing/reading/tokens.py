"""Text -> numbers and keywords, in one compiled pass that the text formats share."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numba import njit

from hert.preprocessing.mesh import MeshError

# Kinds of token. SLASHED is OBJ's `7/2/3`, with the value 7. Keywords count up from KEYWORD.
NUMBER, SLASHED, OTHER, WORD, KEYWORD = range(5)
_LF, _CR, _SPACE, _HASH, _BACKSLASH, _SLASH, _PLUS, _MINUS, _POINT, _COMMA, _ZERO = b"\n\r #\\/+-.,0"
_A, _E, _Z = b"aez"
_LOWER_CASE = 0x20
_POWERS_OF_TEN = np.array([float(f"1e{exponent}") for exponent in range(310)])


@dataclass(frozen=True)
class Tokens:
    values: np.ndarray  # NaN for what is not a number
    kinds: np.ndarray
    line_starts: np.ndarray  # the first token of each line that has one, then the number of tokens
    line_numbers: np.ndarray

    def refuse_any(self, wrong: np.ndarray, at: np.ndarray, cause: str) -> None:
        """If any of `wrong` is true, name the line of the first such token of `at`."""
        if wrong.any():
            line = np.searchsorted(self.line_starts[:-1], at[wrong].flat[0], side="right") - 1
            raise MeshError(f"line {self.line_numbers[line]}: {cause}")


def tokenise(text: bytes | memoryview, keywords: Sequence[str] = (), first_line: int = 1) -> Tokens:
    """Split at blanks. Takes any line end and case, `#` comments, `\\` continuations and decimal commas."""
    hashes = np.array([_hash(word) for word in keywords], np.uint64)
    # The scan checks no bounds. Each of its loops stops at a line end, so two are added.
    return Tokens(*_scan(np.frombuffer(b"".join([text, b"\n\n"]), np.uint8), hashes, first_line))


def _hash(word: str) -> int:
    """The code that `_word` computes for this word."""
    return sum((letter | _LOWER_CASE) * 131**at for at, letter in enumerate(word.encode()[::-1])) % 2**64


@njit(cache=True)
def _scan(text: np.ndarray, hashes: np.ndarray, line: int) -> tuple[np.ndarray, ...]:
    most_tokens = most_lines = 1
    for i in range(len(text) - 1):
        most_tokens += (text[i] <= _SPACE) & (text[i + 1] > _SPACE)
        most_lines += (text[i] == _LF) | (text[i] == _CR)
    values, kinds = np.empty(most_tokens), np.empty(most_tokens, np.uint8)
    starts, numbers = np.empty(most_lines + 1, np.int64), np.empty(most_lines, np.int64)
    at = tokens = lines = 0
    new_line, continued = True, False
    while at < len(text) - 1:
        char = _char(text, at)
        if char <= _SPACE:
            at += 1
            if char == _LF or (char == _CR and _char(text, at) != _LF):
                line += 1
                new_line = True
        elif char == _HASH:
            while _char(text, at) != _LF and _char(text, at) != _CR:
                at += 1
        elif char == _BACKSLASH and _char(text, at + 1) <= _SPACE:
            at += 1
            continued = True
        else:
            value, kind, end = _number(text, at)
            if kind == OTHER:
                kind, end = _word(text, at, hashes)
            # A keyword starts a line even after a backslash, which then was the end of a Windows path.
            if lines == 0 or (new_line and (kind >= KEYWORD or not continued)):
                starts[lines], numbers[lines] = tokens, line
                lines += 1
            values[tokens], kinds[tokens] = value, kind
            at, tokens, new_line, continued = end, tokens + 1, False, False
    starts[lines] = tokens
    return values[:tokens], kinds[:tokens], starts[: lines + 1], numbers[:lines]


@njit(inline="always")
def _char(text: np.ndarray, at: int) -> int:
    return int(text[np.uint64(at)])  # with an unsigned index, Numba skips its test for a negative one


@njit(inline="always")
def _ends_token(text: np.ndarray, at: int) -> bool:
    char = _char(text, at)
    return char <= _SPACE or char == _HASH or (char == _BACKSLASH and _char(text, at + 1) <= _SPACE)


@njit(inline="always")
def _digits(text: np.ndarray, at: int, number: int) -> tuple[int, int, int]:
    """Append digits to `number`. Returns it, how many digits fitted in, and the end."""
    kept = 0
    while _ZERO <= _char(text, at) <= _ZERO + 9:
        if number < 10**17:
            number = number * 10 + _char(text, at) - _ZERO
            kept += 1
        at += 1
    return number, kept, at


@njit(inline="always")
def _sign(text: np.ndarray, at: int) -> tuple[int, int]:
    char = _char(text, at)
    return 1 - 2 * (char == _MINUS), at + ((char == _MINUS) | (char == _PLUS))


@njit(inline="always")
def _number(text: np.ndarray, at: int) -> tuple[float, int, int]:
    """Value, kind and end. Correctly rounded for everyday numbers, and good to 15 digits for the rest."""
    sign, start = _sign(text, at)
    mantissa, digits, at = _digits(text, start, 0)
    exponent = at - start - digits
    if _char(text, at) == _POINT or _char(text, at) == _COMMA:
        mantissa, decimals, at = _digits(text, at + 1, mantissa)
        digits += decimals
        exponent -= decimals
    if _char(text, at) | _LOWER_CASE == _E:
        exponent_sign, start = _sign(text, at + 1)
        written, exponent_digits, at = _digits(text, start, 0)
        exponent += exponent_sign * written
        digits *= exponent_digits
    kind = NUMBER
    if _char(text, at) == _SLASH:
        kind = SLASHED
        while not _ends_token(text, at):
            at += 1
    if digits == 0 or not _ends_token(text, at):
        return np.nan, OTHER, at
    power = _POWERS_OF_TEN[min(abs(exponent), len(_POWERS_OF_TEN) - 1)]
    return sign * (mantissa / power if exponent < 0 else mantissa * power), kind, at


@njit(inline="always")
def _word(text: np.ndarray, at: int, hashes: np.ndarray) -> tuple[int, int]:
    """Kind and end. A WORD is ASCII and starts with a letter."""
    kind = WORD if _A <= _char(text, at) | _LOWER_CASE <= _Z else OTHER
    code = np.uint64(0)
    while not _ends_token(text, at):
        if _char(text, at) > 127:
            kind = OTHER
        code = code * np.uint64(131) + np.uint64(_char(text, at) | _LOWER_CASE)
        at += 1
    for keyword in range(len(hashes)):
        if code == hashes[keyword]:
            kind = KEYWORD + keyword
    return kind, at
