"""The encyclopaedia family: lists of terms that the user supplies."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl

from tagfolk.errors import InputError
from tagfolk.keyphrases.finalists import Features, Finalists
from tagfolk.keyphrases.keys import KeySet, phrase_keys


def read_lexicon(path: str | Path) -> KeySet:
    """The terms of a Parquet file's first column, or of a text file's lines up to any tab."""
    from tagfolk.sources import read_text

    form = "give a text file with a term on each line, or a Parquet file with terms in column one"
    try:
        if Path(path).suffix == ".parquet":
            terms = pl.read_parquet(path, columns=[0], glob=False).to_series().cast(pl.String)
        else:
            lines = read_text(path).splitlines()
            terms = pl.Series([line.partition("\t")[0] for line in lines], dtype=pl.String)
            terms = _without_counts(terms.str.strip_chars())
    except (OSError, pl.exceptions.PolarsError) as error:
        cause = getattr(error, "strerror", None) or str(error).partition("\n")[0]
        raise InputError(f"{path}: cannot read the lexicon ({cause}); {form}") from error
    keys = phrase_keys(terms)
    if not keys.any():
        raise InputError(f"{path}: the lexicon holds no terms; {form}")
    return KeySet.of(keys[keys != 0])


def _without_counts(lines: pl.Series) -> pl.Series:
    """`term,12` and jieba's `term 12 n` are terms with counts. `Windows 10` among words is not."""
    count = r"[ ,;]+\d+( +[a-z]+)?$"
    counted = 2 * len(lines.filter(lines.str.contains(count))) > len(lines.filter(lines != ""))
    return lines.str.replace(count, "") if counted else lines


def lexicon_features(finalists: Finalists, lexicons: Sequence[KeySet]) -> Features:
    """For each lexicon: whether it lists the phrase, or a longer phrase around it in the post."""
    found, features = finalists.candidates, {}
    for number, lexicon in enumerate(lexicons):
        listed = lexicon.holds(found.key)
        features[f"lexicon_{number}_entry"] = listed.take(finalists.rows)
        longer = found.most_among_longer(listed)[:, finalists.rows]
        features[f"lexicon_{number}_longer"] = np.maximum(*longer)
    return features
