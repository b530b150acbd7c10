"""The YAML or TOML block at the top of a Markdown file."""

import re
import tomllib
from typing import Any

import yaml

from tagfolk.errors import InputError
from tagfolk.sources.account import first_line

_BLOCK = re.compile(r"\s*(---|\+\+\+)[ \t]*\n(|.*?\n)(?:\1|\.\.\.)[ \t]*(?:\n|$)", re.DOTALL)
_LONGEST_BLOCK = 64 << 10


def split_front_matter(text: str, name: str) -> tuple[dict[str, Any], str]:
    """The fields, and the rest. Prose between two rules is no front matter."""
    match = _BLOCK.match(text, 0, _LONGEST_BLOCK)
    if not match or (match[2].strip() and not re.search(r"(?m)^\S+ *[:=]", match[2])):
        return {}, text
    try:
        fields = tomllib.loads(match[2]) if match[1] == "+++" else yaml.load(match[2], _TextLoader)
    except (yaml.YAMLError, ValueError, OverflowError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        cause = getattr(error, "problem", None) or first_line(error)
        raise InputError(
            f"{f'{name}, line {mark.line + 2}' if mark else name}: the front matter is not valid "
            f"({cause}); correct it, with quotes around any value that holds a colon"
        ) from error
    if not isinstance(fields or {}, dict):
        return {}, text
    given = {key: value for key, value in (fields or {}).items() if value not in ("", "~", "null")}
    return given, text[match.end() :].lstrip("\n")


class _TextLoader(yaml.BaseLoader):
    """Every scalar is text, so that a tag `1.10` or `no` stays as it is."""

    def compose_node(self, parent: Any, index: Any) -> Any:
        # An alias of a list of aliases grows without bound once it is written out.
        node = super().compose_node(parent, index)
        self.anchors = {k: v for k, v in self.anchors.items() if isinstance(v, yaml.ScalarNode)}
        return node
