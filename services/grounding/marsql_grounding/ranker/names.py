"""How well a question names each of some tables or columns."""

from dataclasses import dataclass

import numpy as np

from marsql_grounding.ranker.arrays import Features, Floats
from marsql_grounding.ranker.index import Labels, StemmedTexts
from marsql_grounding.ranker.question import ParsedQuestion

IN_DESCRIPTION = 0.5


@dataclass(frozen=True)
class NameMatches:
    claims: Floats
    """For each table or column and each word, how well the one accounts for the other."""
    features: dict[str, Floats]


def match_names(parsed: ParsedQuestion, labels: Labels) -> NameMatches:
    """A title counts as a second name, so what is learnt from names holds for descriptions."""
    named = _by_text(parsed, labels.name)
    claims, features = named.claims, named.features
    if labels.description.stems.any():
        titled = _by_text(parsed, labels.title)
        described = IN_DESCRIPTION * _said(parsed, labels.description)
        claims = np.maximum.reduce([claims, titled.claims, described])
        features = {name: np.maximum(features[name], titled.features[name]) for name in features}
    return NameMatches(claims, features | {"claimed": claims @ parsed.weights})


def prefixed(prefix: str, features: dict[str, Floats]) -> Features:
    return {f"{prefix}_{name}": values for name, values in features.items()}


def _said(parsed: ParsedQuestion, texts: StemmedTexts) -> Floats:
    said = parsed.matches[texts.stems[:, 0]]
    for stems in texts.stems.T[1:]:
        said = np.maximum(said, parsed.matches[stems])
    return said


def _by_text(parsed: ParsedQuestion, texts: StemmedTexts) -> NameMatches:
    index, matches, stems = parsed.index, parsed.matches, texts.stems
    present = stems > 0
    shares = present * index.rarity[stems] * (1 - 0.7 * index.spread[stems])
    shares /= np.maximum(shares.sum(axis=1, keepdims=True), 1e-6)

    def cover(by_stem: Floats) -> Floats:
        return (by_stem[stems] * shares).sum(axis=1)  # type: ignore[no-any-return]

    anywhere = matches.max(axis=1)
    covered = cover(anywhere)
    in_full = np.zeros((len(stems), len(parsed.stems)), np.float32)
    for phrase, spans in parsed.phrases.items():
        rows = texts.phrases == phrase
        for span in spans:
            in_full[rows, span.start : span.stop] = len(span)
    # A longer name outbids one inside it: "order date" is not about `date`.
    claims = np.maximum(
        _said(parsed, texts) * (0.2 + 0.6 * covered[:, None]),
        np.where(in_full > 0, 1 - 0.15 / np.maximum(in_full, 1), 0),
    )
    features = {
        "covered": covered,
        "covered_by_question": cover((matches * parsed.asked).max(axis=1)),
        "covered_by_evidence": cover((matches * ~parsed.asked).max(axis=1)),
        "covered_exactly": cover((anywhere == 1).astype(np.float32)),
        "covered_outside_literals": cover((matches * ~parsed.literal).max(axis=1)),
        "covered_or_hinted": cover(np.maximum(anywhere, parsed.hints)),
        "best_word": anywhere[stems].max(axis=1),
        "worst_word": np.where(present, anywhere[stems], present[:, :1]).min(axis=1),
        "trust": (matches * parsed.trust).max(axis=1)[stems].max(axis=1),
        "hinted": parsed.hints[stems].max(axis=1),
        "in_question": (in_full * parsed.asked).max(axis=1),
        "in_evidence": (in_full * ~parsed.asked).max(axis=1),
        "times_said": (in_full / np.maximum(in_full, 1) ** 2).sum(axis=1),
    }
    return NameMatches(claims.astype(np.float32), features)
