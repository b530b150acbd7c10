"""From a batch of tokenised posts to their rows of results."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from tagfolk.keyphrases.candidates import Candidates, propose
from tagfolk.keyphrases.choice import choose
from tagfolk.keyphrases.finalists import Finalists
from tagfolk.keyphrases.matching import stems_of
from tagfolk.keyphrases.model import KeyphraseModel
from tagfolk.keyphrases.reasons import offsets_of, reasons_for
from tagfolk.learning.lists import as_lists
from tagfolk.text import Documents, analyse

_OFFSET = pl.Struct({"field": pl.String, "start": pl.Int64, "end": pl.Int64})


@dataclass
class Extraction:
    """A model and the options of one call."""

    model: KeyphraseModel
    top: int
    explain: bool = False
    exclude: Sequence[str] = ()

    def __call__(self, documents: Documents) -> pl.DataFrame:
        return pl.concat([self._rows(group) for group in propose(documents)])

    def no_rows(self) -> pl.DataFrame:
        items: dict[str, pl.DataType] = {"keyphrases": pl.String(), "scores": pl.Float32()}
        if self.explain:
            items |= {"reasons": pl.String(), "offsets": _OFFSET}
        lists = {name: pl.List(item) for name, item in items.items()}
        return pl.DataFrame(schema={"id": pl.String(), **lists})

    def _rows(self, candidates: Candidates) -> pl.DataFrame:
        # Near-repeats and excluded phrases take places on the shortlist.
        least = min(3 * self.top + 100 * bool(self.exclude), len(candidates))
        finalists = self.model.shortlist(candidates, least)
        features = self.model.describe(finalists)
        scores = self.model.probability(finalists, features)
        chosen, starts = choose(finalists, scores, self.allowed(finalists), self.top)
        columns = [
            as_lists("keyphrases", finalists.spellings(chosen), starts),
            as_lists("scores", scores[chosen], starts),
        ]
        if self.explain:
            reasons = reasons_for(self.model, finalists, features, chosen)
            columns.append(as_lists("reasons", reasons, starts))
            columns.append(as_lists("offsets", offsets_of(finalists, chosen), starts))
        return pl.DataFrame(columns)

    def allowed(self, finalists: Finalists) -> np.ndarray:
        if not self.exclude:
            return np.ones(len(finalists), np.bool_)
        spelled = finalists.spellings(np.arange(len(finalists)))
        stems = pl.Series(stems_of(spelled), dtype=pl.String)
        return ~stems.str.contains_any(stems_of(self.exclude)).to_numpy()


def extract_batch(batch: pl.DataFrame, extraction: Extraction) -> pl.DataFrame:
    return extraction(analyse(batch)).insert_column(0, batch["id"])
