"""Members described from every side that an export has."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from tagfolk.community import Community
from tagfolk.interests.acts import acts_of
from tagfolk.interests.graph_side import GraphSide, GraphSpace, learn_graph_space, ties_of
from tagfolk.interests.history import topic_uses
from tagfolk.interests.labels import Given
from tagfolk.interests.taxonomy import Taxonomy
from tagfolk.interests.terms import hashed_posts
from tagfolk.interests.text_side import TextSide, TextSpace, learn_text_space
from tagfolk.interests.views import View
from tagfolk.learning.graphs import rows_of
from tagfolk.progress import track
from tagfolk.text import documents_of


@dataclass
class Spaces:
    """What places a member of any export. A side that training lacked is None."""

    text: TextSpace | None
    graph: GraphSpace | None
    encoder: str | None


class Activity:
    """An export, read once."""

    def __init__(self, community: Community, taxonomy: Taxonomy | None) -> None:
        self.community, self.acts, self.ties = community, acts_of(community), ties_of(community)
        tags = topic_uses(community.outline["tags"])
        self.hashed = hashed_posts(community, taxonomy.with_ancestors(tags) if taxonomy else tags)

    def learn_spaces(self, labels: pl.Series, encoder: str | None, seed: int) -> Spaces:
        text = learn_text_space(self.hashed, self.acts, labels, seed)
        graph = learn_graph_space(self.ties, self.community.members, seed)
        return Spaces(text, graph, encoder if text else None)


class Description:
    """The members of an export in some `Spaces`. `rows` is where the labelled are, or -1."""

    def __init__(self, activity: Activity, spaces: Spaces, given: Given) -> None:
        self.community, self.members = activity.community, activity.community.members
        self.rows = rows_of(given.users, self.members)
        self.text = self.graph = None
        self.views: dict[str, View] = {}
        amounts = [np.zeros(len(self.members), np.float32)]
        if spaces.text:
            encoded = _encode(self.community, spaces.encoder) if spaces.encoder else None
            self.text = TextSide(spaces.text, activity.hashed, activity.acts, given.names, encoded)
            self.views |= self.text.views()
            amounts.append(self.text.touched @ (np.diff(self.text.counts.indptr) > 0))
        if spaces.graph:
            self.graph = GraphSide(
                spaces.graph, activity.ties, self.members, self.rows, given.truth
            )
            self.views |= self.graph.views()
            amounts.append(self.graph.degree)
        self.activity = np.log1p(np.column_stack(amounts), dtype=np.float32)
        self.is_active = self.activity.any(axis=1)

    def vectors(self, members: np.ndarray) -> np.ndarray:
        """The dense description that the first phase starts from."""
        parts = [self.text.behaviour_vectors(members)] if self.text else []
        return np.hstack([*parts, self.graph.vectors(members)] if self.graph else parts)


def _encode(community: Community, name: str) -> np.ndarray:
    from tagfolk.text.encoder import load_encoder

    encoder = load_encoder(name)
    batches = [encoder.encode(batch) for batch in track(documents_of(community), "Encoding posts")]
    return np.vstack(batches or [encoder.encode_texts([""])[:0]])
