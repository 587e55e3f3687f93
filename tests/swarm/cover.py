"""Picks the seeds that `make test` runs."""

from collections import Counter

from tests.swarm.features import FEATURES

# With a second seed for each feature, a change that alters one run leaves the feature tested.
_SEEDS_PER_FEATURE = 2


def covering_seeds(succeeded):
    """Few seeds in which every feature succeeds. `succeeded` has the features of each seed."""
    wanted, left = Counter(dict.fromkeys(FEATURES, _SEEDS_PER_FEATURE)), dict(succeeded)
    seeds_with = Counter(name for names in succeeded.values() for name in names)

    def worth(seed):
        return sum(1 / seeds_with[name] for name in left[seed] if wanted[name])

    while left and worth(best := max(left, key=worth)):
        wanted -= Counter(left.pop(best))
    return sorted(succeeded.keys() - left.keys())
