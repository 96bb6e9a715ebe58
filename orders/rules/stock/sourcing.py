"""Chooses the locations that fill an order, in as few parcels as it readily can."""

from collections import Counter
from collections.abc import Mapping, Sequence


def choose(
    wanted: Mapping[str, int], free: Mapping[str, Mapping[int, int]], ranked: Sequence[int]
) -> dict[str, Counter[int]]:
    """The units to take at each location, by SKU. There must be enough of each in all.

    The location that has the most SKUs in full gets them, and of equals the first. A SKU that none has in full is
    split, over the locations that already send a parcel and then over the others in their order.
    """
    chosen: dict[str, Counter[int]] = {}
    sending: set[int] = set()
    in_full = {at: {sku for sku, units in wanted.items() if free[sku].get(at, 0) >= units} for at in ranked}
    while skus := in_full[best := max(ranked, key=lambda at: len(in_full[at]))]:
        chosen |= {sku: Counter({best: wanted[sku]}) for sku in skus}
        sending.add(best)
        in_full = {at: theirs - skus for at, theirs in in_full.items()}
    for sku, units in wanted.items():
        if sku not in chosen:
            chosen[sku] = take(units, free[sku], sorted(ranked, key=lambda at: at not in sending))
            sending.update(chosen[sku])
    return chosen


def take(units: int, there: Mapping[int, int], ranked: Sequence[int]) -> Counter[int]:
    """Up to so many units, emptying each location before the next."""
    taken: Counter[int] = Counter()
    for location in ranked:
        if part := min(units, there.get(location, 0)):
            taken[location] = part
            units -= part
    return taken
