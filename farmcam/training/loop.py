"""The one training loop: optimiser, schedule, weight averaging, checkpoints and curves, for any model."""

import copy
import ctypes
import io
import math
import pickle
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, TypeVar

import torch
from torch import Tensor, nn

from farmcam.errors import FarmcamError
from farmcam.files import write_atomically, write_durably

Model = TypeVar("Model", bound=nn.Module)
Row = dict[str, float]
Progress = Callable[[range], Iterable[int]]

CHECKPOINT = "checkpoint.pt"
CURVES = "curves.csv"
_LARGEST_GRADIENT_NORM = 10.0


@dataclass(frozen=True, kw_only=True)
class Schedule:
    """The rate rises over `warmup_share` of the steps, then falls as a cosine to `final_share` of itself."""

    steps: int
    rate: float = 2e-3
    optimiser: Literal["adamw", "sgd"] = "adamw"
    weight_decay: float = 0.02
    warmup_share: float = 0.03
    final_share: float = 0.05
    backbone_share: float = 1.0  # Of the rate, for parameters named `backbone.*`.
    average_decay: float = 0.9998
    seed: int = 0
    checkpoint_every: int = 100
    score_every: int = 500
    device: str = "cpu"

    def rate_share(self, step: int) -> float:
        warmup = self.warmup_share * self.steps
        if step + 1 < warmup:
            return (step + 1) / warmup
        done = max(0.0, step - warmup) / max(1.0, self.steps - 1 - warmup)
        return self.final_share + (1 - self.final_share) * (1 + math.cos(math.pi * done)) / 2


def fit(
    model: Model,
    loss_of_step: Callable[[int], Mapping[str, Tensor]],
    schedule: Schedule,
    folder: Path,
    *,
    score: Callable[[Model], Row] | None = None,
    on_checkpoint: Callable[[Model, Row, bool], None] | None = None,
    progress: Progress = iter,
) -> Model:
    """Train `model`, from the checkpoint in `folder` if there is one, and return its running average.

    `loss_of_step` runs `model` on that step's batch and gives named terms, which are added up. If the batch
    depends only on the step, a killed and resumed run ends exactly as an unbroken one. `score` measures the
    average, and its first figure says which checkpoint is best. `on_checkpoint` gets the average, the new row
    of the curves, and whether this is the best so far (always, when there is no `score`).
    """
    _keep_freed_memory()
    _lay_out(model, schedule.device)
    average = copy.deepcopy(model).eval().requires_grad_(False)
    optimiser = _optimiser(model, schedule)
    parts: dict[str, Any] = {"model": model, "average": average, "optimiser": optimiser}
    rows, best = _resume(folder / CHECKPOINT, parts)
    momenta = _start_training(model)
    live, averaged = _float_state(model), _float_state(average)
    history: defaultdict[str, list[float]] = defaultdict(list)
    started = time.monotonic() - (rows[-1]["seconds"] if rows else 0)

    for step in progress(range(int(rows[-1]["step"]) if rows else 0, schedule.steps)):
        torch.manual_seed(hash((schedule.seed, step)))
        for group in optimiser.param_groups:
            group["lr"] = schedule.rate * schedule.rate_share(step)
            group["lr"] *= schedule.backbone_share if group["backbone"] else 1
        for norm, momentum in momenta.items():
            # At their usual pace the statistics would keep their arbitrary start for a hundred steps.
            norm.momentum = max(momentum, 4 / (4 + step))
        terms = loss_of_step(step)
        loss = torch.stack(list(terms.values())).sum()
        if not loss.isfinite():
            raise FarmcamError(f"{folder}: training diverged at step {step}; start again at a lower rate")
        optimiser.zero_grad()
        torch.autograd.backward(loss)
        nn.utils.clip_grad_norm_(model.parameters(), _LARGEST_GRADIENT_NORM, foreach=True)
        optimiser.step()
        # Early weights are worthless, so the average remembers about the last tenth of the steps so far.
        torch._foreach_lerp_(averaged, live, 1 - min(schedule.average_decay, (1 + step) / (10 + step)))
        for name, term in {"loss": loss, **terms}.items():
            history[name].append(term.item())

        done = step + 1
        scoring = done % schedule.score_every == 0 or done == schedule.steps
        if scoring or done % schedule.checkpoint_every == 0:
            figures = score(average) if score and scoring else {}
            merit = next(iter(figures.values()), -math.inf)
            is_best = score is None or (bool(figures) and merit >= best)
            best = max(best, merit)
            means = {name: sum(values) / len(values) for name, values in history.items()}
            rows.append({"step": done, "seconds": time.monotonic() - started, **means, **figures})
            history.clear()
            if on_checkpoint:
                on_checkpoint(average, rows[-1], is_best)
            _save(folder, parts, rows, best)
    return average


def mixed_precision(device: str) -> torch.autocast:
    """A context for the forward pass: bfloat16 on hardware that has it, where it is faster, else float32."""
    kind = torch.device(device).type
    if kind == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = torch.cpu._is_avx512_bf16_supported()
    return torch.autocast(kind, torch.bfloat16, enabled=native)


def _keep_freed_memory() -> None:
    """Left alone, glibc hands each step's activations back to the kernel, and faults them in again."""
    trim_threshold, most_mapped_blocks = -1, -4
    libc = ctypes.CDLL(None)
    libc.mallopt(trim_threshold, 2**31 - 1)
    libc.mallopt(most_mapped_blocks, 0)


def _lay_out(model: nn.Module, device: str) -> None:
    model.to(device)
    for parameter in model.parameters():
        if parameter.ndim == 4:
            parameter.data = parameter.data.contiguous(memory_format=torch.channels_last)


def _start_training(model: nn.Module) -> dict[nn.BatchNorm2d, float]:
    """The momentum of each normalisation that learns. A frozen one keeps its statistics too."""
    model.train()
    norms = [module for module in model.modules() if isinstance(module, nn.BatchNorm2d)]
    for norm in norms:
        norm.train(not norm.affine or norm.weight.requires_grad)
    return {norm: norm.momentum for norm in norms if norm.training and norm.momentum}


def _float_state(model: nn.Module) -> list[Tensor]:
    return [tensor for tensor in model.state_dict().values() if tensor.is_floating_point()]


def _optimiser(model: nn.Module, schedule: Schedule) -> torch.optim.Optimizer:
    members = defaultdict(list)
    for name, parameter in model.named_parameters():
        if parameter.requires_grad:
            members[name.startswith("backbone."), parameter.ndim > 1].append(parameter)
    groups = [
        {"params": parameters, "backbone": backbone, "weight_decay": schedule.weight_decay if decays else 0.0}
        for (backbone, decays), parameters in members.items()
    ]
    if schedule.optimiser == "sgd":
        return torch.optim.SGD(groups, schedule.rate, momentum=0.9, nesterov=True, foreach=True)
    return torch.optim.AdamW(groups, schedule.rate, foreach=True)


def _resume(path: Path, parts: dict[str, Any]) -> tuple[list[Row], float]:
    if not path.exists():
        return [], -math.inf
    try:
        saved = torch.load(path, "cpu", weights_only=True)
        for name, part in parts.items():
            part.load_state_dict(saved[name])
        return saved["rows"], saved["best"]
    except (RuntimeError, ValueError, KeyError, EOFError, OSError, pickle.UnpicklingError):
        raise FarmcamError(f"{path}: damaged, or another model's; delete it to start again") from None


def _save(folder: Path, parts: dict[str, Any], rows: list[Row], best: float) -> None:
    columns = list(dict.fromkeys(name for row in rows for name in row))
    lines = [columns, *([f"{row[name]:.8g}" if name in row else "" for name in columns] for row in rows)]
    write_atomically(folder / CURVES, "".join(",".join(line) + "\n" for line in lines).encode())
    content = io.BytesIO()
    torch.save(
        {**{name: part.state_dict() for name, part in parts.items()}, "rows": rows, "best": best}, content
    )
    write_durably(folder / CHECKPOINT, content.getvalue())
