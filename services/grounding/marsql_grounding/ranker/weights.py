"""All that `marsql train ranker` fits, and the file that holds it."""

import io
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from marsql_core.contracts.data import Data
from marsql_core.contracts.errors import SettingsError
from marsql_grounding.ranker.forest import Forest
from marsql_grounding.ranker.lexicon import Lexicon

SHIPPED = Path(__file__).with_name("weights.npz")
FORMAT = 1
"""Goes up when the file's layout or the meaning of a feature changes."""
_ARRAYS = ("splits", "thresholds", "leaves")


class _WeightsHeader(Data):
    lexicon: Lexicon
    features: dict[str, list[str]]


@dataclass(frozen=True)
class Weights:
    lexicon: Lexicon
    column_guess: Forest
    table_guess: Forest
    table: Forest
    column: Forest
    """The probability that a column is used, given that its table is."""
    answerable: Forest

    def to_bytes(self) -> bytes:
        forests = {name: part for name, part in vars(self).items() if isinstance(part, Forest)}
        features = {name: forest.features for name, forest in forests.items()}
        header = _WeightsHeader(lexicon=self.lexicon, features=features).model_dump_json()
        arrays = {
            f"{name}.{array}": getattr(forest, array)
            for name, forest in forests.items()
            for array in _ARRAYS
        }
        file = io.BytesIO()
        np.savez_compressed(file, format=FORMAT, header=header.encode(), **arrays)
        return file.getvalue()


def load_weights(path: Path) -> Weights:
    fix = "Make the file with `marsql train ranker`, or leave grounding.weights unset."
    try:
        with np.load(io.BytesIO(path.read_bytes()), allow_pickle=False) as file:
            if (found := file["format"].item()) != FORMAT:
                raise SettingsError(f"{path} has format {found}, and this is {FORMAT}. {fix}")
            header = _WeightsHeader.model_validate_json(file["header"].item())
            forests = {
                name: Forest(features, *(file[f"{name}.{array}"] for array in _ARRAYS))
                for name, features in header.features.items()
            }
            return Weights(header.lexicon, **forests)
    except OSError as error:
        raise SettingsError(f"Cannot read {path}: {error.strerror}. {fix}") from None
    except (ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile, zlib.error):
        raise SettingsError(f"{path} holds no weights for the ranker. {fix}") from None
