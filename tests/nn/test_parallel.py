import pytest
import torch

from reasoner.nn.parallel import compute_mean_loss


@pytest.mark.parametrize("thread_count", [1, 2])
@pytest.mark.parametrize("penalty", [0.0, 0.3])
def test_sharded_loss_and_gradients_match_the_whole_batch(penalty, thread_count, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", str(thread_count))
    torch.manual_seed(0)
    layer, shards = torch.nn.Linear(3, 1), list(torch.randn(2, 5, 3))
    parameters = list(layer.parameters())
    expected = layer(torch.cat(shards)).square().mean() + penalty * (layer.weight.square().sum() + layer.bias[0] ** 2)
    actual = compute_mean_loss(lambda shard: layer(shard).square().mean(), shards, parameters, penalty)
    torch.testing.assert_close(actual, expected)
    torch.testing.assert_close(*(torch.autograd.grad(loss, parameters) for loss in (actual, expected)))
