"""Members described from every side that an export has."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from tagfolk.community import Community
from tagfolk.interests.acts import acts_of
from tagfolk.interests.graph_side import GraphSide, GraphSpace, learn_graph_space, ties_of
from tagfolk.interests.history import topic_uses
from tagfolk.interests.labels import Given
from tagfolk.interests.taxonomy import Taxonomy
from tagfolk.interests.terms import hashed_posts
from tagfolk.interests.text_side import TextSide, TextSpace, learn_text_side
from tagfolk.interests.views import View
from tagfolk.learning.graphs import rows_of
from tagfolk.text import Documents
from tagfolk.text.digests import digests_of
from tagfolk.text.encoder import load_encoder


@dataclass
class Spaces:
    """What places a member of any export. A side that training lacked is None."""

    text: TextSpace | None
    graph: GraphSpace | None
    encoder: str | None


class Description:
    """The members of an export. `rows` is where the labelled ones are among them, or -1."""

    def __init__(
        self,
        community: Community,
        given: Given,
        text: TextSide | None,
        graph: GraphSide | None,
        encoder: str | None,
    ) -> None:
        self.community, self.members, self.text, self.graph = (
            community,
            community.members,
            text,
            graph,
        )
        self.spaces = Spaces(text.space if text else None, graph.space if graph else None, encoder)
        self.rows = rows_of(given.users, self.members)
        self.views: dict[str, View] = {}
        amounts = [np.zeros(len(self.members), np.float32)]
        if text:
            self.views |= text.views()
            amounts.append(text.touched @ (np.diff(text.counts.indptr) > 0))
        if text and encoder:
            self.views["encoder"] = text.encoder_view(_encode(community, encoder))
        if graph:
            self.views |= graph.views()
            amounts.append(graph.degree)
        self.activity = np.log1p(np.column_stack(amounts), dtype=np.float32)
        self.is_active = self.activity.sum(axis=1) > 0

    def vectors(self, members: np.ndarray) -> np.ndarray:
        """The dense description that the first phase starts from."""
        parts = [self.text.behaviour_vectors(members)] if self.text else []
        return np.hstack([*parts, self.graph.vectors(members)] if self.graph else parts)


def describe_afresh(
    community: Community, given: Given, taxonomy: Taxonomy | None, encoder: str | None, seed: int
) -> Description:
    """Learn spaces from this export, and describe its members in them."""
    text = learn_text_side(_hashed(community, taxonomy), acts_of(community), given.names, seed)
    ties = ties_of(community)
    space = learn_graph_space(ties, community.members, seed)
    graph = GraphSide(space, ties, community.members, given) if space else None
    return Description(community, given, text, graph, encoder)


def describe_in(
    spaces: Spaces, community: Community, given: Given, taxonomy: Taxonomy | None
) -> Description:
    text = graph = None
    if spaces.text:
        text = TextSide(spaces.text, _hashed(community, taxonomy), acts_of(community), given.names)
    if spaces.graph:
        graph = GraphSide(spaces.graph, ties_of(community), community.members, given)
    return Description(community, given, text, graph, spaces.encoder)


def _hashed(community: Community, taxonomy: Taxonomy | None) -> sparse.csr_array:
    tags = topic_uses(community.outline["tags"])
    return hashed_posts(community, taxonomy.with_ancestors(tags) if taxonomy else tags)


def _encode(community: Community, name: str) -> np.ndarray:
    return np.vstack(
        digests_of(community, _Encoding(name)) or [load_encoder(name).encode_texts([])]
    )


@dataclass(frozen=True)
class _Encoding:
    """Holds only the encoder's name, so that a cluster's workers can each load their own."""

    name: str

    def __call__(self, documents: Documents) -> np.ndarray:
        return load_encoder(self.name).encode(documents)
