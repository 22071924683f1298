import numpy as np
import pytest

pytest.importorskip("torch")

import torch

from farmcam.training.nets.attention import Cbam, Mca, MsrAtt, SimAm, mca_channel_kernel
from farmcam.training.nets.necks import BiFpnLayer, Fusion


def parameters(module):
    return sum(parameter.numel() for parameter in module.parameters())


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


@pytest.fixture
def x():
    torch.manual_seed(0)
    return torch.randn(2, 32, 4, 5)


@pytest.mark.parametrize(
    ("channels", "kernel"),
    [(2, 1), (3, 1), (4, 1), (26, 1), (27, 3), (215, 3), (216, 5), (1722, 5), (2048, 7)],
)
def test_mca_kernel(channels, kernel):
    assert mca_channel_kernel(channels) == kernel


@pytest.mark.parametrize(
    ("block", "channels", "count"),
    [
        (Mca, 128, 15),
        (Mca, 256, 17),
        (Mca, 512, 17),
        (Cbam, 128, 2284),
        (Cbam, 256, 8564),
        (Cbam, 512, 33412),
    ],
)
def test_parameter_counts(block, channels, count):
    assert parameters(block(channels)) == count


@torch.no_grad()
def test_mca_follows_its_formula(x):
    mca, picture = Mca(32), x[0].numpy()

    def gate(module, others):
        a, b = 0.5 + sigmoid(module.mix.numpy())
        pooled = a * picture.mean(others) + b * picture.std(others, ddof=1)
        return sigmoid(np.correlate(pooled, module.conv.weight.numpy().ravel(), "same"))

    gates = (
        gate(mca.channels, (1, 2))[:, None, None]
        + gate(mca.rows, (0, 2))[:, None]
        + gate(mca.columns, (0, 1))
    )
    np.testing.assert_allclose(mca(x)[0], picture * gates / 3, atol=1e-5)


def test_simam_check_value():
    result = SimAm()(torch.tensor([1.0, 2, 3, 4]).view(1, 1, 2, 2))
    assert result.flatten().tolist() == pytest.approx([0.697934, 1.262460, 1.893690, 2.791737], abs=1e-6)


def test_simams_gate_has_a_floor(x):
    assert (SimAm()(x) / x).min() >= 0.6224


@torch.no_grad()
def test_msr_att_scales_by_one_to_two(x):
    block = MsrAtt(32, mca=True, simam=True, residual=True)
    assert torch.equal(block(x), x + block.simam(block.mca(x)))
    assert 1 < (block(x) / x).min() < (block(x) / x).max() < 2


@pytest.mark.parametrize("shape", [(2, 3, 1, 1), (2, 8, 4, 4)])
@pytest.mark.parametrize("block", [lambda channels: MsrAtt(channels, True, True, True), Cbam])
def test_lone_and_constant_maps_have_gradients(block, shape):
    constant = torch.ones(shape, requires_grad=True)
    block(shape[1])(constant).sum().backward()
    assert constant.grad.isfinite().all()


@torch.no_grad()
def test_cbam_gates_channels_then_places(x):
    cbam = Cbam(32).eval()
    gate = (cbam.perceptron(x.mean((2, 3))) + cbam.perceptron(x.amax((2, 3)))).sigmoid()
    gated = x * gate[..., None, None]
    torch.testing.assert_close(cbam(x), gated / 2)
    cbam.norm.weight.fill_(1)
    places = cbam.conv(torch.stack([gated.amax(1), gated.mean(1)], 1)).sigmoid()
    torch.testing.assert_close(cbam(x), gated * places, atol=1e-4, rtol=1e-4)


def test_fusion_normalises_and_drops_negative_weights():
    fusion = Fusion(3)
    fusion.edge_weights.data = torch.tensor([1.0, 3.0, -2.0])
    fused = fusion([torch.tensor(10.0), torch.tensor(20.0), torch.tensor(30.0)])
    assert fused.item() == pytest.approx(70 / 4.0001, rel=1e-6)
    fused.backward()
    assert fusion.edge_weights.grad[2] == 0


def test_a_three_level_bifpn_has_four_nodes_and_nine_weights():
    fusions = [module for module in BiFpnLayer(3, 8, torch.nn.SiLU).modules() if isinstance(module, Fusion)]
    assert sorted(map(parameters, fusions)) == [2, 2, 2, 3]
