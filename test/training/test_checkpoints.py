import torch

from pursuit_nodes.training.checkpoints import Checkpoints


def fit(folder, *, seed=0, recipe=None, killed_at=None):
    torch.manual_seed(0)
    model = torch.nn.Sequential(torch.nn.Linear(3, 4), torch.nn.BatchNorm1d(4), torch.nn.Dropout(0.3))
    optimizer = torch.optim.Adam(model.parameters(), 0.05)
    checkpoints = Checkpoints(folder, seed, recipe or {}, seconds_between_saves=0)
    done = []
    for step, rng in checkpoints.steps("fit", model.state_dict(), optimizer, count=8):
        if step == killed_at:
            break
        optimizer.zero_grad()
        (model(torch.randn(5, 3)) - rng.normal()).square().mean().backward()
        optimizer.step()
        done.append(step)
    return torch.cat([tensor.flatten() for tensor in model.state_dict().values()]), done


def test_a_killed_run_resumes_and_ends_as_an_unbroken_one(tmp_path):
    unbroken, _ = fit(tmp_path / "unbroken")
    fit(tmp_path, killed_at=5)
    for steps_left in ([5, 6, 7], []):
        resumed, done = fit(tmp_path)
        assert done == steps_left
        assert torch.equal(resumed, unbroken)


def test_another_seed_or_recipe_starts_afresh(tmp_path):
    first, _ = fit(tmp_path)
    other, done = fit(tmp_path, seed=1)
    assert len(done) == 8
    assert not torch.equal(first, other)
    assert len(fit(tmp_path, seed=1, recipe={"photos": tmp_path})[1]) == 8
