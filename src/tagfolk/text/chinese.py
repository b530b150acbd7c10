"""Where Chinese words end, by rjieba, in one call for a whole batch."""

import numpy as np

from tagfolk.kernels import kernel
from tagfolk.text.characters import FIRST_HAN, LAST_HAN

# jieba's cost grows with the length of an unbroken run; real sentences are far shorter.
_LONGEST_RUN = 1000


def word_joins(text: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    """For each byte of `text`: whether a Chinese character starts there that continues a word."""
    joins = np.zeros(len(text), np.bool_)
    if text.max(initial=0) < 0xE3:
        return joins
    codes, places = np.empty(len(text), np.uint16), np.empty(len(text), np.int32)
    count = _gather_runs(text, bounds, codes, places)
    if count:
        import rjieba

        words = rjieba.cut(codes[:count].tobytes().decode("utf-16-le"))
        lengths = np.fromiter(map(len, words), np.int32, len(words))
        inside = np.ones(count, np.bool_)
        inside[np.cumsum(lengths) - lengths] = False
        joins[places[:count][inside & (codes[:count] != 10)]] = True
    return joins


@kernel
def _gather_runs(
    text: np.ndarray, bounds: np.ndarray, codes: np.ndarray, places: np.ndarray
) -> int:
    """Copy each run of Chinese characters to `codes`, a line each, noting where they stood."""
    count = run = 0
    for part in range(len(bounds) - 1):
        expected = -1
        for at in range(bounds[part], bounds[part + 1] - 2):
            if text[at] & 0xF0 != 0xE0:
                continue
            code = (text[at] & 15) << 12 | (text[at + 1] & 63) << 6 | (text[at + 2] & 63)
            if FIRST_HAN <= code <= LAST_HAN:
                if count and (at != expected or run == _LONGEST_RUN):
                    codes[count], run = 10, 0
                    count += 1
                codes[count], places[count] = code, at
                count, run, expected = count + 1, run + 1, at + 3
    return count
