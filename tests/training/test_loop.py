import pytest

pytest.importorskip("torch")

import torch

from farmcam.errors import FarmcamError
from farmcam.training.loop import CHECKPOINT, CURVES, Schedule, fit


class Killed(Exception):
    pass


def trained(folder, *, killed_at=None, frozen=False, scale=1.0, optimiser="adamw", **options):
    torch.manual_seed(0)
    model = torch.nn.Sequential(torch.nn.Conv2d(2, 4, 1), torch.nn.BatchNorm2d(4), torch.nn.Conv2d(4, 2, 1))
    model[:2].requires_grad_(not frozen)

    def loss_of_step(step):
        if step == killed_at:
            raise Killed
        x = torch.randn(8, 2, 3, 3)
        return {"error": scale * (model(x) - x).square().mean()}

    schedule = Schedule(steps=40, rate=0.05, optimiser=optimiser, checkpoint_every=10, score_every=10)
    return fit(model, loss_of_step, schedule, folder, **options)


@pytest.mark.parametrize("optimiser", ["adamw", "sgd"])
def test_a_resumed_run_ends_exactly_as_an_unbroken_one(tmp_path, optimiser):
    with pytest.raises(Killed):
        trained(tmp_path / "broken", killed_at=25, optimiser=optimiser)
    resumed = trained(tmp_path / "broken", killed_at=19, optimiser=optimiser)
    unbroken = trained(tmp_path / "whole", optimiser=optimiser)
    torch.testing.assert_close(resumed.state_dict(), unbroken.state_dict(), rtol=0, atol=0)
    rows = [line.split(",") for line in (tmp_path / "broken" / CURVES).read_text().splitlines()]
    assert [row[0] for row in rows] == ["step", "10", "20", "30", "40"]
    assert float(rows[-1][2]) < float(rows[1][2]) / 10


def test_the_best_score_is_remembered_across_a_kill(tmp_path):
    merits, bests = iter([0.2, 0.7, 0.5, 0.9]), []
    options = {
        "score": lambda _: {"ap": next(merits)},
        "on_checkpoint": lambda _, row, best: bests.append(best),
    }
    with pytest.raises(Killed):
        trained(tmp_path, killed_at=22, **options)
    trained(tmp_path, **options)
    assert bests == [True, True, False, True]


def test_frozen_layers_keep_their_statistics(tmp_path):
    assert not trained(tmp_path, frozen=True)[1].running_mean.any()


def test_the_rate_warms_up_then_falls_to_its_floor():
    shares = [Schedule(steps=101, warmup_share=0.1).rate_share(step) for step in range(101)]
    assert shares[:11] == sorted(shares[:11]) and shares[10:] == sorted(shares[10:], reverse=True)
    assert (shares[0], max(shares), shares[-1]) == pytest.approx((0.1, 1, 0.05), abs=0.002)


def test_divergence_is_reported(tmp_path):
    with pytest.raises(FarmcamError, match="diverged at step 0"):
        trained(tmp_path, scale=float("nan"))


class Payload:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.touch, ()


def test_a_checkpoint_runs_no_code(tmp_path):
    torch.save(Payload(tmp_path / "ran"), tmp_path / CHECKPOINT)
    with pytest.raises(FarmcamError, match="damaged"):
        trained(tmp_path)
    assert not (tmp_path / "ran").exists()
