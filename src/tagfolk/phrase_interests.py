"""Where two jobs meet: on a site without tags, keyphrases stand in for them."""

from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np
import polars as pl

from tagfolk import interests
from tagfolk.community import Community

# The posts that were last extracted, and the result.
_extracted: WeakKeyDictionary[Community, tuple[np.ndarray, pl.DataFrame]] = WeakKeyDictionary()


@dataclass(kw_only=True, eq=False)
class InterestModel(interests.InterestModel):
    __doc__ = interests.InterestModel.__doc__

    def _phrases_of(self, community: Community, wanted: np.ndarray) -> pl.DataFrame:
        given = super()._phrases_of(community, wanted)
        lacking = wanted & (given["keyphrases"].list.len() == 0).to_numpy()
        if not lacking.any():
            return given
        if community not in _extracted or not np.array_equal(_extracted[community][0], lacking):
            from tagfolk.keyphrases import KeyphraseExtractor

            # Unfitted, the extractor reads each post by itself, so no later post affects it.
            found = KeyphraseExtractor().predict(community.with_posts(lacking))
            _extracted[community] = lacking, found[given.columns]
        return pl.concat([_extracted[community][1], given.filter(~lacking)])
