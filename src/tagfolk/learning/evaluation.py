"""What `evaluate` returns."""

from dataclasses import asdict, dataclass, field
from typing import Any


@dataclass
class Evaluation:
    """A held-out score beside a plain baseline.

    `measure` and `baseline_name` are short names, and `summary` says in plain words what was
    tested and how it went. `metrics` holds further figures and `tables` lists of rows, all JSON.
    """

    job: str
    measure: str
    score: float
    baseline_name: str
    baseline: float
    tested: int
    summary: str
    metrics: dict[str, Any] = field(default_factory=dict)
    tables: dict[str, list[dict[str, Any]]] = field(default_factory=dict)

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)
