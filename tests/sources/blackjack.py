"""Gymnasium's Blackjack as an exact model, worked out from its rules. An infinite deck; the dealer sticks on 17."""

from collections import Counter
from functools import cache
from itertools import product

import bellmark as bm

CARDS = {card: (4 if card == 10 else 1) / 13 for card in range(1, 11)}


def add(total, soft, card):
    """A hand is its best total, and whether that counts an ace as 11."""
    hard = total - 10 * soft + card
    usable = (soft or card == 1) and hard <= 11
    return hard + 10 * usable, int(usable)


@cache
def dealer_ends(total, soft, cards):
    """The chances of each final total, where a bust is 0 and a natural 22."""
    if total >= 17:
        return {0 if total > 21 else 22 if (total, cards) == (21, 2) else total: 1.0}
    ends = Counter()
    for card, chance in CARDS.items():
        for end, share in dealer_ends(*add(total, soft, card), min(cards + 1, 3)).items():
            ends[end] += chance * share
    return ends


def outcomes(state):
    total, shown, soft, natural = state

    def pays(end):
        return int(end != 22) if natural else (total > min(end, 21)) - (total < min(end, 21))

    stick = [(chance, "over", pays(end), True) for end, chance in dealer_ends(*add(0, 0, shown), 1).items()]
    hands = [(chance, *add(total, soft, card)) for card, chance in CARDS.items()]
    hit = [(p, "over", -1, True) if new > 21 else (p, (new, shown, ace, False), 0, False) for p, new, ace in hands]
    return {0: stick, 1: hit}


def blackjack():
    start = Counter()
    for first, second, shown in product(CARDS, repeat=3):
        total, soft = add(*add(0, 0, first), second)
        start[total, shown, soft, total == 21] += CARDS[first] * CARDS[second] * CARDS[shown]
    return bm.Model.from_function(outcomes, start=start)


def true_value(policy):
    model = blackjack()
    return bm.grade(model, {state: policy(state[:3]) for state in model.states if state != "over"}).value
