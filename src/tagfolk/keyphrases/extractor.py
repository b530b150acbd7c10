"""The estimator."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import polars as pl

from tagfolk.errors import UnusedSettingError, UsageError
from tagfolk.keyphrases.builtin import builtin_model
from tagfolk.keyphrases.evaluation import score, testable, truth_of
from tagfolk.keyphrases.extraction import Extraction, extract_batch
from tagfolk.keyphrases.keys import KeySet
from tagfolk.keyphrases.lexicon import read_lexicon
from tagfolk.keyphrases.matching import match_forms
from tagfolk.keyphrases.model import FAMILIES, STATISTICAL, KeyphraseModel
from tagfolk.keyphrases.training import FEWEST_TEACHERS, train
from tagfolk.learning.estimator import Estimator, check_top
from tagfolk.learning.evaluation import Evaluation
from tagfolk.learning.splits import latest
from tagfolk.learning.targets import with_targets
from tagfolk.parallel import spread, thread_limit
from tagfolk.progress import track
from tagfolk.sources import as_community

DEFAULT_TOP = 5

_FAMILY_SETS = {"statistical": STATISTICAL, "all": FAMILIES}


@dataclass(kw_only=True, eq=False)
class KeyphraseExtractor(Estimator[KeyphraseModel]):
    """Finds the phrases that say what a post is about. Unfitted, it uses the built-in ranker.

    `features` names families from `FAMILIES`, or `statistical` or `all`. `lexicon`
    is files of terms. No phrase is given that contains a word or phrase of `exclude`. `encoder`
    names a sentence encoder, and turns the semantic family on.
    """

    job = "keyphrases"
    model_type = KeyphraseModel

    features: str | Sequence[str] | None = None
    lexicon: str | Path | Sequence[str | Path] | None = ()
    exclude: str | Sequence[str] | None = ()
    encoder: str | None = None

    def fit(self, data: Any, y: Any = None) -> Self:
        """Learn from `y` or the `keyphrases` column; else from tags; else just the corpus."""
        community = with_targets(as_community(data), "keyphrases", y)
        families = self._families()
        with thread_limit(self.n_jobs):
            lexicons = self._lexicons()
            model, facts = train(community, families, lexicons, self.encoder, self._seed)
        for setting in ("features", "encoder"):
            if getattr(self, setting) and facts["labels"] == "built-in":
                raise UnusedSettingError(self.job, setting, "too few posts have keyphrases or tags")
        return self._keep(model, facts, {})

    def predict(self, data: Any, *, top: int | None = None, explain: bool = False) -> pl.DataFrame:
        """`id`, `keyphrases` and `scores` of each post; `explain` adds `reasons` and `offsets`."""
        return pl.concat(self.predict_batches(data, top=top, explain=explain))

    def predict_batches(
        self, data: Any, *, top: int | None = None, explain: bool = False
    ) -> Iterator[pl.DataFrame]:
        check_top(top)
        extraction = Extraction(self._model, top or DEFAULT_TOP, explain, self._excluded())
        community = as_community(data)
        if not community.post_count:
            return iter([extraction.no_rows()])
        with thread_limit(self.n_jobs):
            results = spread(extract_batch, community.post_batches(), extraction)
        return iter(track(results, "Choosing keyphrases"))

    def evaluate(self, data: Any, test: Any = None) -> Evaluation:
        """Score against keyphrases; else against tags in the text; else against titles."""
        community, extractor = as_community(data), self
        if test is not None:
            tested = as_community(test)
            truth, extractor = truth_of(tested), self.unfitted().fit(community)
        elif self.is_fitted:
            tested, truth = community, truth_of(community)
        else:
            truth = truth_of(community, FEWEST_TEACHERS)
            held_out = testable(community, truth)
            held_out[held_out] = latest(community.outline["created"].filter(held_out))
            tested = community.with_posts(held_out)
            extractor = self.unfitted().fit(community.with_posts(~held_out))
        with thread_limit(self.n_jobs):
            extraction = Extraction(extractor._model, 10, exclude=self._excluded())
            return score(extraction, tested, truth, self._seed)

    def save(self, path: str | Path) -> None:
        """Write the model. Unfitted, that is the built-in ranker with these settings."""
        if self.is_fitted:
            super().save(path)
        else:
            self.unfitted()._keep(self._model, {"labels": "built-in"}, {}).save(path)

    @property
    def _model(self) -> KeyphraseModel:
        if self.is_fitted:
            return self.model_
        if self.features or self.encoder:
            raise UsageError("features and encoder apply to training: call fit, or leave them out")
        return replace(builtin_model(), lexicons=self._lexicons())

    def _families(self) -> list[str]:
        named = ",".join(_listed(self.features or "statistical")).replace(" ", "").split(",")
        wanted = {family for name in named for family in _FAMILY_SETS.get(name, (name,))}
        if unknown := sorted(wanted - set(FAMILIES)):
            choices = ", ".join([*FAMILIES, *_FAMILY_SETS])
            raise UsageError(f"{unknown[0]!r} is not a family of features; choose from {choices}")
        if wanted == {"lexicon"} and not self.lexicon:
            raise UsageError("the lexicon family needs a lexicon; give one, or add another family")
        wanted |= {"lexicon"} if self.lexicon else set()
        wanted |= {"semantic"} if self.encoder else set()
        return [family for family in FAMILIES if family in wanted]

    def _lexicons(self) -> list[KeySet]:
        return [read_lexicon(path) for path in _listed(self.lexicon)]

    def _excluded(self) -> list[str]:
        excluded = _listed(self.exclude)
        for phrase, form in zip(excluded, match_forms(excluded), strict=True):
            if not form:
                raise UsageError(f"cannot exclude {phrase!r}: give a word or a phrase")
        return excluded


def _listed(setting: str | Path | Sequence[str | Path] | None) -> list[str]:
    return [str(item) for item in ([setting] if isinstance(setting, str | Path) else setting or ())]
