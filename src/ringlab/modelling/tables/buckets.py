"""Looks for the fewest buckets that keep a table's partitions under a size."""

import math
from collections.abc import Callable

from ringlab.modelling.tables.keys import KeyChoice
from ringlab.modelling.tables.results import BucketAdvice
from ringlab.nodetool.formats import file_size
from ringlab.placement.key_parts import MAX_MODULUS, PERIODS

_MARGIN = 1.5  # It allows for rows whose size changes with the key.
_SHORTEST = "hour"  # A query of a day would read too many partitions of a minute, so a hash splits the hours.


def advise(
    key: KeyChoice, under: int, largest: Callable[[str | None], int], age: float, unbounded: bool
) -> BucketAdvice:
    """`largest` gives the bytes of the largest partition at this age, under a candidate or the own key."""
    limit, best, size = file_size(under), str(key), largest(None)
    if size <= under and not unbounded:
        return BucketAdvice(under, best, size, f"No bucket is needed to stay under {limit}.")

    def found(candidate: str, size: int, more: str) -> BucketAdvice:
        advice = (
            f"To stay under {limit}, partition by ({candidate}): the largest is then {file_size(size)}.{more}"
        )
        return BucketAdvice(under, candidate, size, advice)

    times = [each for each in key.clustering if each.holds == "time" and each.has_times]
    time = min(times, key=lambda column: column.period, default=None)
    if time and not key.makes_new_partitions:
        longest, shortest = key.period or math.inf, max(time.period, PERIODS[_SHORTEST])
        names = [name for name, period in PERIODS.items() if shortest <= period < longest]
        bytes_a_second = size / min(longest, age)
        for name in names:
            # A bucket holds at least its share of the partition, so most need not be worked out.
            if name == names[-1] or bytes_a_second * PERIODS[name] < under * _MARGIN:
                best, unbounded = f"{key},{name}({time.name})", False
                if (size := largest(best)) <= under:
                    return found(best, size, "")
    caveat = (
        " That holds for a year; only a bucket of time or a TTL would stop the growth." if unbounded else ""
    )
    if size <= under:
        return BucketAdvice(under, best, size, f"No bucket is needed to stay under {limit}.{caveat}")
    hashable = [each for each in key.clustering if not each.period]
    if column := max(hashable, key=lambda each: (each.never_repeats, each.distinct), default=None):
        modulus = 2 ** math.ceil(math.log2(size / under))
        while modulus <= MAX_MODULUS:
            candidate, before = f"{best},hash({column.name})%{modulus}", size
            if (size := largest(candidate)) <= under:
                return found(candidate, size, f" A query then reads {modulus} partitions for one.{caveat}")
            if size >= before:
                break
            modulus *= 2
    return BucketAdvice(under, None, None, f"No bucket of the clustering key keeps partitions under {limit}.")
