"""Where two jobs meet: on a site without tags, keyphrases stand in for them."""

from dataclasses import dataclass
from weakref import WeakKeyDictionary

import polars as pl

from tagfolk import interests
from tagfolk.community import Community

_extracted: WeakKeyDictionary[Community, pl.DataFrame] = WeakKeyDictionary()


@dataclass(kw_only=True, eq=False)
class InterestModel(interests.InterestModel):
    __doc__ = interests.InterestModel.__doc__

    def _phrases_of(self, community: Community) -> pl.DataFrame:
        given = super()._phrases_of(community)
        lacking = (
            interests.opens_thread(community) & (given["keyphrases"].list.len() == 0).to_numpy()
        )
        if not lacking.any():
            return given
        if community not in _extracted:
            from tagfolk.keyphrases import KeyphraseExtractor

            # Unfitted, the extractor reads each post by itself, so no later post affects it.
            found = KeyphraseExtractor().predict(community.with_posts(lacking))
            _extracted[community] = pl.concat([found[given.columns], given.filter(~lacking)])
        return _extracted[community]
