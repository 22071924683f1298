"""The one model format, run on OpenVINO: an ONNX file that carries its own preprocessing and description."""

import hashlib
import json
import logging
import os
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import cv2
from numpy.typing import NDArray

from farmcam.errors import FarmcamError
from farmcam.recognition.compiled_cache import compiled_cache

SHIPPED_WEIGHTS = Path(__file__).parents[1] / "weights"
METADATA_KEY = "farmcam"
FORMAT = 1

log = logging.getLogger(__name__)


class ModelError(FarmcamError):
    """A model file is missing, damaged or of the wrong kind."""


def silence_telemetry() -> None:
    """Call before importing OpenVINO, NNCF or ONNX Runtime, which otherwise report their use."""
    os.environ["OPENVINO_TELEMETRY_OPTOUT"] = os.environ["ORT_DISABLE_TELEMETRY"] = "1"


def read_model(path: Path, kind: str) -> tuple[bytes, str]:
    """The file's content, and its version: a hash of that."""
    try:
        content = path.read_bytes()
    except OSError as error:
        raise ModelError(f"{path}: cannot read the {kind} model: {error.strerror}") from None
    return content, hashlib.sha256(content).hexdigest()[:12]


class ModelFile:
    """A loaded model of the given `kind`, such as "detector". One thread may use it at a time.

    `metadata` is what the exporter was given. `version` is a hash of the file's content. `threads` bounds the
    CPU threads. The shipped models are kept compiled in the user's cache folder, for a quicker start.
    """

    def __init__(self, path: Path, kind: str, *, threads: int | None = None):
        self.path = path
        content, self.version = read_model(path, kind)

        silence_telemetry()
        import openvino

        cv2.setNumThreads(1)  # Its threads would spin on the cores that the model needs.
        core = openvino.Core()
        try:
            model = core.read_model(content)
        except RuntimeError:
            raise ModelError(f"{path}: damaged, or not an ONNX model; copy or export it again") from None
        self.metadata = self._described(model, kind)
        with compiled_cache(self.version) if path.parent == SHIPPED_WEIGHTS else nullcontext("") as cache:
            core.set_property({"CACHE_DIR": cache})
            self.device, compiled = _compile(core, model, threads)
        self._output_names: list[str] = self.metadata["outputs"]
        self._request = compiled.create_infer_request()

    def run(self, pictures: NDArray[Any]) -> dict[str, NDArray[Any]]:
        """The outputs by name. Pictures go in as uint8 BGR, shaped (batch, height, width, 3)."""
        outputs = self._request.infer(pictures, share_inputs=True)
        return dict(zip(self._output_names, outputs.to_tuple(), strict=True))

    def _described(self, model: Any, kind: str) -> dict[str, Any]:
        try:
            metadata: dict[str, Any] = json.loads(model.get_rt_info(["framework", METADATA_KEY]).astype(str))
            found_format, found_kind = metadata["format"], metadata["kind"]
        except (RuntimeError, ValueError, KeyError, TypeError):
            raise ModelError(f"{self.path}: not a farmcam model; make one with `farmcam export`") from None
        if found_format != FORMAT:
            raise ModelError(f"{self.path}: model format {found_format} is unknown here; upgrade farmcam")
        if found_kind != kind:
            raise ModelError(f"{self.path}: this model's kind is {found_kind}, where {kind} is needed")
        return metadata


def _compile(core: Any, model: Any, threads: int | None) -> tuple[str, Any]:
    # Left alone, OpenVINO drops to 16 bits on some chips, and thresholds would then differ between farms.
    settings: dict[str, Any] = {"PERFORMANCE_HINT": "LATENCY", "INFERENCE_PRECISION_HINT": "f32"}
    for device in _intel_gpus(core):
        try:
            return device, core.compile_model(model, device, settings)
        except RuntimeError as error:
            log.warning("%s cannot run the model: %s", device, " ".join(str(error).split()))
    # Pinned threads would stay on a core that a station needs.
    settings |= {"ENABLE_CPU_PINNING": False, "INFERENCE_NUM_THREADS": threads or 0}
    return "CPU", core.compile_model(model, "CPU", settings)


def _intel_gpus(core: Any) -> list[str]:
    # Listing devices loads every plug-in, which costs time and memory, so look for a render node first.
    if not any(Path("/dev/dri").glob("renderD*")):
        return []
    gpus = [device for device in core.available_devices if device.startswith("GPU")]
    return [gpu for gpu in gpus if "Intel" in core.get_property(gpu, "FULL_DEVICE_NAME")]
