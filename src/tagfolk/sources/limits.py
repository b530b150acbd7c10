"""Sizes past which input is refused. Each is far above real data."""

from tagfolk.errors import InputError

POST_BYTES = 16 << 20
# A row holds a post in its escaped form, and other columns.
ROW_BYTES = 64 << 20
# For formats that are parsed in one piece.
DOCUMENT_BYTES = 1 << 30
JSON_DEPTH = 100
SHEET_CELLS = 100_000_000
EXPANSION = 200
FREE_EXPANSION_BYTES = 256 << 20


def check_expansion(name: str, packed: int, unpacked: int) -> None:
    if unpacked > max(FREE_EXPANSION_BYTES, EXPANSION * packed):
        raise InputError(
            f"{name}: unpacks to over {EXPANSION} times its size, which is past the limit; "
            "if you trust it, unpack it yourself"
        )


def too_large(
    place: str, what: str, limit: int, remedy: str = "shorten or remove it"
) -> InputError:
    return InputError(f"{place}: {what} is past the limit of {limit >> 20:,} MB; {remedy}")
