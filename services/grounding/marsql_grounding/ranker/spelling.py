"""How one word may stand for another in a name."""

from collections.abc import Container

from rapidfuzz.distance import OSA


def pieces(word: str, known: Container[str]) -> list[str]:
    """`countrycode` as the fewest known words that spell it; the word itself if none do."""
    if len(word) < 5 or word in known or not word.isalpha():
        return [word]
    spelt: dict[int, list[str]] = {0: []}
    for end in range(2, len(word) + 1):
        ways = [
            [*before, piece]
            for start, before in spelt.items()
            if (piece := word[start:end]) == "id" or (len(piece) > 2 and piece in known)
        ]
        if ways:
            spelt[end] = min(ways, key=len)
    return spelt.get(len(word)) or ([word[:-2], "id"] if word.endswith("id") else [word])


def likeness(said: str, name: str) -> float:
    """How surely a question's stem stands for another stem in a name, from 0 to 1."""
    short, long = sorted((said, name), key=len)
    if len(short) < 3 or not short.isalpha():
        return 0
    if long.startswith(short):  # pop, population
        return 0.4 + 0.5 * len(short) / len(long)
    if len(short) > 3 and short in long:  # name, fname
        return 0.3 + 0.5 * len(short) / len(long)
    if said[0] != name[0]:
        return 0
    if len(short) > 4 and OSA.distance(short, long) == 1:  # adress, address
        return 0.7
    if said[:5] == name[:5]:  # producer, production
        return 0.5
    letters = iter(said)
    return 0.4 if len(name) < 5 and all(letter in letters for letter in name) else 0  # amt
