"""The look-up of posts whose words are exactly those of a training post."""

from dataclasses import dataclass

import numpy as np

from tagfolk.tags.rows import Rows, no_rows, shared_entries, stacked

# Two posts with the same words share about this much of their tags even if tagged apart.
_CHANCE_AGREEMENT = 0.4
_PRIOR_TAGS, _PRIOR_AGREEMENT = 10, 0.97


@dataclass
class Copies:
    """Sorted fingerprints, each with the tags of the latest post that had it."""

    fingerprints: np.ndarray
    tags: Rows
    repeated_tags: int
    agreeing_tags: int

    @property
    def trust(self) -> float:
        """The chance that a copy's tags were copied too, going by the repeats in training."""
        agreeing = self.agreeing_tags + _PRIOR_TAGS * _PRIOR_AGREEMENT
        agreement = agreeing / (self.repeated_tags + _PRIOR_TAGS)
        return max(0.0, (agreement - _CHANCE_AGREEMENT) / (1 - _CHANCE_AGREEMENT))

    def tags_of(self, fingerprints: np.ndarray) -> Rows:
        """The tags of each post's original; none if it has no original."""
        places = self.fingerprints.searchsorted(fingerprints).clip(max=len(self.fingerprints) - 1)
        found = (self.fingerprints[places] == fingerprints) & (fingerprints != 0)
        if not found.any():
            return no_rows(len(fingerprints))
        tags = self.tags.take(places)
        return tags.where(found[tags.row_numbers()])

    def including(self, fingerprints: np.ndarray, labels: Rows) -> "Copies":
        """With these posts too, given from earliest to latest."""
        fingerprints, labels = (
            np.append(self.fingerprints, fingerprints),
            stacked([self.tags, labels]),
        )
        order = np.argsort(fingerprints, kind="stable")
        repeated = fingerprints[order[1:]] == fingerprints[order[:-1]]
        agreeing = shared_entries(
            labels.take(order[:-1][repeated]), labels.take(order[1:][repeated])
        )
        latest = order[np.append(~repeated, True)]
        return Copies(
            fingerprints[latest],
            labels.take(latest),
            self.repeated_tags + len(agreeing),
            self.agreeing_tags + int(agreeing.sum()),
        )


def no_copies() -> Copies:
    return Copies(np.zeros(0, np.uint64), no_rows(), 0, 0)
