"""What the four estimators share: scikit-learn's conventions, the card, saving and loading."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, ClassVar, Generic, Self, TypeVar

import polars as pl

from tagfolk import __version__
from tagfolk.errors import ModelError, UsageError
from tagfolk.learning.evaluation import Evaluation
from tagfolk.storage.model_file import write_model
from tagfolk.storage.state import Arrays, pack, unpack

Model = TypeVar("Model")


@dataclass(kw_only=True, eq=False)
class Estimator(ABC, Generic[Model]):
    """Settings are dataclass fields, checked at fit time. All that is learned is in `model_`.

    Every method takes a `Community`, a Polars, pandas or Arrow table, or a list of texts or dicts.
    """

    job: ClassVar[str]
    model_type: ClassVar[type]

    n_jobs: int | None = None
    random_state: int | None = 0

    @abstractmethod
    def fit(self, data: Any, y: Any = None) -> Self:
        """Learn from `data`."""

    @abstractmethod
    def predict(self, data: Any, *, top: int | None = None, explain: bool = False) -> pl.DataFrame:
        """One row for each post or member."""

    def predict_batches(
        self, data: Any, *, top: int | None = None, explain: bool = False
    ) -> Iterator[pl.DataFrame]:
        """`predict` in pieces. Jobs on posts stream them, so that memory does not grow."""
        yield self.predict(data, top=top, explain=explain)

    @abstractmethod
    def evaluate(self, data: Any, test: Any = None) -> Evaluation:
        """Score on data that the model has not learned from, beside a baseline.

        With `test`, a copy learns from `data` and is scored on `test`. Without it, a fitted
        estimator is scored on `data`, and an unfitted one holds part of `data` out.
        """

    def save(self, path: str | Path) -> None:
        arrays: Arrays = {}
        state = pack(self._model, arrays)
        # The number of threads belongs to the machine, not to the model.
        settings = pack({**self.get_params(), "n_jobs": None}, arrays)
        write_model(path, {"card": self.card_, "settings": settings, "state": state}, arrays)

    @classmethod
    def restore(cls, header: dict[str, Any], arrays: Arrays) -> Self:
        """The estimator that `save` wrote. `tagfolk.load` calls this."""
        estimator = cls(**header["settings"])
        estimator.model_ = unpack(cls.model_type, header["state"], arrays)
        estimator.card_ = header["card"]
        return estimator

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def set_params(self, **settings: Any) -> Self:
        known = self.get_params()
        for name, value in settings.items():
            if name not in known:
                raise UsageError(f"{self.job} has no setting {name!r}; it has {', '.join(known)}")
            setattr(self, name, value)
        return self

    def unfitted(self) -> Self:
        """A copy with the same settings and nothing learned."""
        return replace(self)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def __sklearn_tags__(self) -> Any:
        from sklearn.base import BaseEstimator

        return BaseEstimator().__sklearn_tags__()

    @property
    def is_fitted(self) -> bool:
        return self.__sklearn_is_fitted__()

    @property
    def _seed(self) -> int:
        """Runs always repeat, so None stands for the default seed."""
        if not 0 <= (seed := self.random_state or 0) < 2**31:
            raise UsageError(f"random_state must be from 0 to 2**31 - 1, not {seed}")
        return int(seed)

    @property
    def _model(self) -> Model:
        if not self.is_fitted:
            raise ModelError(f"this {type(self).__name__} is not fitted: call fit or tagfolk.load")
        return self.model_

    def _keep(self, model: Model, data: dict[str, Any], scores: dict[str, Any]) -> Self:
        """End a fit: keep the model, and write its card from facts about the data and scores."""
        self.model_: Model = model
        self.card_: dict[str, Any] = {
            "job": self.job,
            "date": datetime.now(UTC).date().isoformat(),
            "tagfolk": __version__,
            "data": pack(data, {}),
            "scores": pack(scores, {}),
        }
        return self


def check_top(top: int | None) -> None:
    if top is not None and top < 1:
        raise UsageError(f"top must be 1 or more, not {top}")
