"""Everything that decides a training's result. It is saved with the run, and travels with the weights."""

from pathlib import Path
from typing import Any, Literal, Self, get_args

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from farmcam.errors import FarmcamError
from farmcam.training.architectures import Architecture, architecture_named
from farmcam.training.augment import Augmentation
from farmcam.training.datasets.folders import read_sound_set
from farmcam.training.datasets.labelled import LabelledSet
from farmcam.training.datasets.splits import Split, SplitBy, split_set

_ALL: tuple[Augmentation, ...] = get_args(Augmentation)
_USUAL_AUGMENTATIONS: dict[str, tuple[Augmentation, ...]] = {
    "farmcam": tuple(name for name in _ALL if name != "mixup"),
    "yolov5": ("flip", "affine", "hsv", "mosaic"),
    "yolox": _ALL,
}


class Pruning(BaseModel):
    """The shares of parameters and FLOPs to remove, or else each of the five stages' share of filters."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    strategy: Literal["greedy", "independent"] = "greedy"
    parameters: float = Field(0.525, ge=0, lt=1)
    flops: float = Field(0.532, ge=0, lt=1)
    stage_ratios: tuple[float, float, float, float, float] | None = None


class Recipe(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    dataset: Path
    architecture: str = "farmcam-s"
    switches: dict[str, Any] = {}
    one_class: bool = False
    split: SplitBy = "auto"
    valid_share: float = Field(0.2, gt=0, lt=1)
    long_side: int = Field(640, ge=64, le=4096)
    epochs: float = Field(100, ge=0)
    batch: int = Field(16, ge=2)
    optimiser: Literal["adamw", "sgd"] = "adamw"
    rate: float | None = Field(None, gt=0)
    augment: tuple[Augmentation, ...] | None = None
    start_from: Path | None = None
    pruning: Pruning | None = None
    freeze: int = Field(0, ge=0, le=5)
    seed: int = Field(0, ge=0, lt=2**32)

    @classmethod
    def of(cls, **values: Any) -> Self:
        """A checked recipe, with absolute paths, so that it means the same from any folder."""
        paths = {key: Path(values[key]).resolve() for key in ("dataset", "start_from") if values.get(key)}
        try:
            recipe = cls.model_validate(values | paths)
        except ValidationError as error:
            problem = error.errors()[0]
            key = [str(part) for part in problem["loc"] if isinstance(part, str)][-1]
            raise FarmcamError(f"--{key.replace('_', '-')}: {problem['msg']}") from None
        if recipe.pruning and not all(0 <= ratio < 1 for ratio in recipe.pruning.stage_ratios or ()):
            raise FarmcamError("--stage-ratios: each must be at least 0 and less than 1")
        recipe.built()
        return recipe

    @classmethod
    def in_provenance(cls, provenance: dict[str, Any]) -> Self | None:
        """The recipe of a model that `farmcam train` made."""
        return cls.of(**provenance["recipe"]) if "recipe" in provenance else None

    def changed(self, **values: Any) -> Self:
        return self.of(**(self.model_dump() | values))

    def built(self) -> Architecture:
        return architecture_named(self.architecture, self.switches)

    def data(self) -> Split:
        return self.split_of(read_sound_set(self.dataset))

    def data_as_trained(self, provenance: dict[str, Any]) -> Split:
        """The split that made the weights with this provenance."""
        split = self.data()
        if split.labels_hash(self.dataset) != provenance["labels_hash"]:
            raise FarmcamError(
                f"{self.dataset}: has changed since the training, so its held-out pictures are not known; "
                "name the set as it was, or to evaluate, one that the model has not seen"
            )
        return split

    def split_of(self, labelled: LabelledSet) -> Split:
        if self.one_class or not labelled.names_cows:
            labelled = labelled.as_one_class()
        return split_set(labelled, self.dataset, self.split, self.valid_share, self.seed)

    def augmentations(self, names_cows: bool) -> tuple[Augmentation, ...]:
        """A mirrored coat is one that the cow does not have, so identities are flipped only on request."""
        if self.augment is not None:
            return self.augment
        usual = _USUAL_AUGMENTATIONS[self.built().family]
        return tuple(name for name in usual if not (names_cows and name == "flip"))

    @property
    def peak_rate(self) -> float:
        """For SGD, YOLOX's rule."""
        return self.rate or (0.01 * self.batch / 64 if self.optimiser == "sgd" else 2e-3)
