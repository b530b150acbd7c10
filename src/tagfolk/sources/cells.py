"""Ids, kinds and numbers, however a column spells them."""

import polars as pl

from tagfolk.community import CONTRIBUTIONS
from tagfolk.errors import InputError
from tagfolk.sources.account import Account
from tagfolk.sources.parts import Part

_KINDS = [*CONTRIBUTIONS, "browse", "favorite", "vote_up", "vote_down", "accept", "bounty"]
_KINDS += ["follow", "message", "join", "badge"]
# How databases and spreadsheets write "no value".
_NO_VALUE = ["", "-", "null", "\\n", "nan", "n/a", "#n/a", "<na>", "none", "na", "nat"]
_NO_VALUE += ["0000-00-00", "0000-00-00 00:00:00"]


def ids(values: pl.Series, batch: Part, account: Account) -> pl.Series:
    if values.dtype.is_float():  # pandas turns whole numbers into floats beside a gap.
        return values.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    if values.dtype != pl.String or are_whole_numbers(values):
        return values.cast(pl.String)
    text = values.str.strip_chars()
    text = _unless(text == "", text)
    if text.str.starts_with("{").any():  # Data Explorer's links, in a result that it had cached.
        text = text.str.extract(r'(?i)^\{\s*"id":\s*(-?\d+)').fill_null(text)
    if text.count() and text.str.ends_with("0").all() and text.str.contains(r"^-?\d+[.,]0$").all():
        example = batch.example_of(text, text.is_not_null())
        account.note("repaired", "ids written as decimals", example, text.count())
        text = text.str.head(-2)
    return text


def are_whole_numbers(text: pl.Series) -> bool:
    """Most ids are. They need no repair, and this is far quicker to see than any pattern."""
    return all(
        part.cast(pl.Int64, strict=False).null_count() == part.null_count()
        for part in (text.head(100), text)
    )


def kinds(text: pl.Series) -> pl.Series:
    """`Vote up` is our `vote_up`. A site's own kinds stay as they are."""
    given = text.unique()
    usual = given.str.normalize("NFKC").str.to_lowercase().str.replace("[ -]", "_")
    respelled = (usual != given) & usual.is_in(_KINDS)
    return text.replace(given.filter(respelled), usual.filter(respelled))


def _unless(unwanted: pl.Series, values: pl.Series) -> pl.Series:
    return pl.select(pl.when(~unwanted).then(values)).to_series() if unwanted.any() else values


def present(values: pl.Series) -> pl.Series:
    if values.dtype != pl.String:
        return values.fill_nan(None) if values.dtype.is_float() else values
    text = values.str.strip_chars()
    return _unless(text.str.to_lowercase().is_in(_NO_VALUE), text)


def numbers(values: pl.Series, batch: Part, is_share: bool) -> pl.Series:
    given = present(values)
    if given.dtype == pl.String:
        parsed = _spelled_numbers(given, batch, is_share)
    else:
        parsed = given.cast(pl.Float64)
    fine = parsed.is_between(0, 1) if is_share else parsed.is_finite()
    if (wrong := given.is_not_null() & ~fine.fill_null(False)).any():
        raise InputError(
            f"{batch.example_of(values, wrong)} in column {values.name!r} is not a number"
            f"{' from 0 to 1' if is_share else ''}; correct it, or leave it empty"
        )
    return parsed


def _spelled_numbers(given: pl.Series, batch: Part, is_share: bool) -> pl.Series:
    if (bare := given.cast(pl.Float64, strict=False)).null_count() == given.null_count():
        return bare
    given = given.str.normalize("NFKC")
    text = given.str.replace_all(r"[$€£¥\s']|%$", "").str.replace("−", "-")
    text = text.str.replace(r"^\((.*)\)$|^(.+)-$", "-$1$2")  # Accountants' negatives.
    comma_decides = text.str.contains(r",(\d{1,2}|\d{4,})$|^-?0,|\.\d{3},|\d{4},").any()
    point_decides = text.str.contains(r"\.(\d{1,2}|\d{4,})$|^-?0\.|,\d{3}[.,]|\d{4}\.").any()
    if not point_decides and (comma_decides or (is_share and text.str.contains(",").any())):
        text = text.str.replace_all(r"\.(\d{3})", "$1").str.replace(",", ".")
    elif point_decides:
        text = text.str.replace_all(r",(\d{3})\b", "$1")
    elif (unsure := text.str.contains(r"^-?\d+,\d{3}$")).any():
        raise InputError(
            f"{batch.example_of(given, unsure)} in column {given.name!r} could have a decimal "
            "comma or a thousands separator; write it without the comma"
        )
    return text.cast(pl.Float64, strict=False) / (1 + 99 * given.str.ends_with("%").cast(pl.Int8))
