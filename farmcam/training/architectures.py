"""The named detectors, each a set of switches. Nothing here needs torch."""

from collections.abc import Mapping
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from farmcam.errors import FarmcamError

BoxLoss = Literal["iou", "iou-squared", "giou", "diou", "ciou", "eiou", "focal-eiou", "mpdiou"]

PUBLISHED_SIDE = 640


class Architecture(BaseModel):
    """What is built, and the loss it learns by. `docs/papers.md` describes each switch."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    family: Literal["farmcam", "yolov5", "yolox"]
    width: float = Field(0.5, gt=0, le=2)
    depth: float = Field(0.33, gt=0, le=2)
    mca: bool = False
    simam: bool = False
    residual: bool = False
    attention_levels: Literal["all", "last"] = "all"
    simam_lambda: float = Field(1e-4, gt=0)
    cbam: bool = False
    bifpn: bool = False
    bifpn_width: int = Field(128, ge=8, le=1024)
    bifpn_repeats: int = Field(1, ge=1, le=8)
    kmeans_priors: bool = False
    box_loss: BoxLoss
    focal_gamma: float = Field(0.5, ge=0)

    @model_validator(mode="after")
    def _is_buildable(self) -> Self:
        if self.family == "farmcam" and not self.bifpn:
            raise ValueError("farmcam-s has no neck but BiFPN")
        return self

    def idle_switches(self) -> dict[str, str]:
        """The switches that change nothing as the others stand, each with what it needs."""
        attends = self.mca or self.simam
        needs = {
            "width": (self.family != "farmcam", "a YOLO architecture"),
            "depth": (self.family != "farmcam", "a YOLO architecture"),
            "residual": (attends, "mca or simam"),
            "attention_levels": (attends, "mca or simam"),
            "simam_lambda": (self.simam, "simam"),
            "bifpn_width": (self.bifpn, "bifpn"),
            "bifpn_repeats": (self.bifpn, "bifpn"),
            "focal_gamma": (self.box_loss == "focal-eiou", "box_loss=focal-eiou"),
        }
        return {switch: need for switch, (met, need) in needs.items() if not met}


ARCHITECTURES = {
    "farmcam-s": Architecture(family="farmcam", bifpn=True, bifpn_width=96, bifpn_repeats=2, box_loss="giou"),
    "yolov5n": Architecture(family="yolov5", width=0.25, box_loss="ciou"),
    "yolov5s": Architecture(family="yolov5", box_loss="ciou"),
    "msr-yolov5": Architecture(family="yolov5", mca=True, simam=True, residual=True, box_loss="mpdiou"),
    "yolox-s": Architecture(family="yolox", box_loss="iou-squared"),
    "yolox-s-tkecb": Architecture(
        family="yolox", kmeans_priors=True, box_loss="focal-eiou", cbam=True, bifpn=True
    ),
}


def architecture_named(name: str, switches: Mapping[str, object] | None = None) -> Architecture:
    """A named architecture, with some switches changed. A switch that would do nothing is refused."""
    if name not in ARCHITECTURES:
        raise FarmcamError(f"no architecture is named {name!r}; choose from {', '.join(ARCHITECTURES)}")
    switches = switches or {}
    known = [switch for switch in Architecture.model_fields if switch != "family"]
    for switch in switches:
        if switch not in known:
            raise FarmcamError(f"no switch is named {switch!r}; choose from {', '.join(known)}")
    try:
        architecture = Architecture.model_validate({**ARCHITECTURES[name].model_dump(), **switches})
    except ValidationError as error:
        problem = error.errors()[0]
        raise FarmcamError(f"{' '.join([name, *map(str, problem['loc'])])}: {problem['msg']}") from None
    for switch, need in architecture.idle_switches().items():
        if switch in switches and getattr(architecture, switch) != Architecture.model_fields[switch].default:
            raise FarmcamError(f"{name}: the switch {switch} does nothing without {need}")
    return architecture
