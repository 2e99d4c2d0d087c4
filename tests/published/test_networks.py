import numpy as np
import onnxruntime
import pytest
import torch

from fewcall.methods.segment.recipe import load_recipe
from fewcall.methods.segment.settings import EncoderSettings, TrainingSettings
from fewcall.training.segment.encoders import Encoder, SqueezeExcite
from fewcall.training.segment.export import to_int8, to_onnx
from fewcall.training.segment.losses import episode_loss
from fewcall.training.segment.widening import widen_into


@pytest.mark.parametrize(
    ("recipe", "shape", "size"),
    [
        ("protonet-2021", (17, 128), 1024),
        ("resnet12", (20, 128), 1024),
        ("baseline-2024", (8, 128), 2048),
        ("lif-protonet", (8, 148), 2048),
    ],
)
def test_embeddings_have_the_published_size(recipe, shape, size):
    assert Encoder(load_recipe(recipe).encoder).eval()(torch.zeros(1, *shape)).shape == (1, size)


@pytest.mark.parametrize("frames", [8, 17, 45, 100])
def test_pooling_is_torchs_adaptive_pooling(frames):
    encoder, windows = Encoder(EncoderSettings(channels=(2, 2, 2))).eval(), torch.randn(2, frames, 148)
    expected = torch.nn.functional.adaptive_avg_pool2d(encoder.layers(windows[:, None]), (4, 8))
    torch.testing.assert_close(encoder(windows), expected.flatten(1))


def test_squeeze_excite_follows_its_equation():
    block, maps = SqueezeExcite(32, 16).requires_grad_(False), torch.randn(1, 32, 3, 5)
    weights = torch.sigmoid(block.w2.weight @ torch.relu(block.w1.weight @ maps[0].mean(dim=(1, 2))))
    assert block.w1.weight.shape == (2, 32)
    torch.testing.assert_close(block(maps), maps * weights[:, None, None])


@pytest.mark.parametrize("kind", ["convolutional", "residual", "resnet12"])
def test_onnx_agrees_with_torch_at_other_lengths(kind):
    torch.manual_seed(0)
    encoder = Encoder(EncoderSettings(kind, (16, 16, 16, 16), se_after=(3,), round_up=True)).eval()
    windows = np.random.default_rng(0).random((4, 45, 148), np.float32)
    exact = to_onnx(encoder, windows[:, :17])
    for graph, tolerance in ((exact, 1e-5), (to_int8(exact, [windows]), 0.1)):
        session = onnxruntime.InferenceSession(graph)
        for batch in (windows[:, :8].copy(), windows):
            expected = encoder(torch.from_numpy(batch)).detach().numpy()
            error = session.run(None, {"windows": batch})[0] - expected
            assert np.linalg.norm(error) < tolerance * np.linalg.norm(expected)


@pytest.mark.parametrize("loss", ["prototypical", "negative-prototypes"])
def test_the_loss_follows_its_equation(loss):
    embeddings = np.random.default_rng(0).normal(size=(3, 6, 4))
    prototypes = list(embeddings[:, :2].mean(axis=1))
    if loss == "negative-prototypes":
        prototypes += list(embeddings[:, 4:].mean(axis=1))
    terms = []
    for truth in range(3):
        for query in embeddings[truth, 2:4]:
            odds = [np.exp(-np.sum((query - prototype) ** 2)) for prototype in prototypes]
            terms.append(-np.log(odds[truth] / sum(odds)))
    settings = TrainingSettings(loss=loss, support=2, queries=2)
    assert episode_loss(torch.from_numpy(embeddings), settings)[0].item() == pytest.approx(np.mean(terms))


def test_the_pairwise_loss_punishes_misses_false_alarms_and_confusion():
    def loss(query, outside, other_query):
        call, other, background = [4.0, 0.0], [0.0, 4.0], [0.0, 0.0]
        episode = [[call, query, background, outside], [other, other_query, background, background]]
        return episode_loss(torch.tensor(episode), TrainingSettings(loss="pairwise", support=1, queries=1))[0]

    assert loss([4, 0], [0, 0], [0, 4]) < 1e-5
    assert min(loss([0, 0], [0, 0], [0, 4]), loss([4, 0], [4, 0], [0, 4]), loss([4, 0], [0, 0], [4, 4])) > 3


@pytest.mark.parametrize("kind", ["convolutional", "residual", "resnet12"])
def test_a_widened_encoder_keeps_its_distances(kind):
    torch.manual_seed(0)
    narrow, wide, other = (
        Encoder(EncoderSettings(kind, channels, se_after=(1,), se_reduction=2))
        for channels in ((4, 6), (8, 18), (8, 9))
    )
    windows = torch.rand(5, 16, 32)
    narrow(windows)  # gives the batch norms statistics of their own
    widen_into(wide, narrow.state_dict())
    torch.testing.assert_close(*(torch.pdist(one.eval()(windows)) for one in (narrow, wide)))
    with pytest.raises(ValueError):
        widen_into(other, narrow.state_dict())
