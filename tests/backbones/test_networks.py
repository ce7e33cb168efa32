"""Each shortcut in the networks gives what the plain form gives."""

import copy
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch

from hert.backbones.embedding import embed, load_backbone
from hert.backbones.hub import model_file
from hert.backbones.mvcnn import MVCNN
from hert.backbones.pointnet import PointNet, PooledLayer, _winners
from hert.backbones.settings import MVCNNSettings, PointNetSettings, ShapeNetsSettings
from hert.backbones.shapenets import ShapeNets
from hert.compute import Compute
from hert.errors import HertError
from hert.training.optimisers import Adam, Sgd, shuffled_batches
from tests.backbones.tiny import DEVICES, save_resnet, shapes, tiny_settings
from tests.precision import bfloat16


@pytest.fixture(autouse=True)
def seeded_and_in_float32():
    torch.manual_seed(0)
    with bfloat16(False):
        yield


@pytest.fixture(scope="module")
def resnet(tmp_path_factory):
    return save_resnet(tmp_path_factory.mktemp("resnet"))


def plain_mvcnn(resnet, views):
    mean, deviation = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[:, :, None, None]
    colour = (views.flatten(0, 1)[:, None] / 255 - mean) / deviation
    return resnet(colour).pooler_output.view(*views.shape[:2], -1).amax(1)


def random_views(objects, size):
    return torch.randint(256, (objects, 3, size, size), dtype=torch.uint8)


@pytest.mark.parametrize("size", [64, 45])
def test_frozen_mvcnn_equals_the_pretrained_resnet_in_transformers(size):
    from transformers import ResNetModel

    settings, views = MVCNNSettings(size=size), random_views(2, size)
    ours = MVCNN(settings).eval()
    with torch.no_grad():
        expected = plain_mvcnn(
            ResNetModel.from_pretrained(model_file(settings.model, "config.json").parent), views
        )
    torch.testing.assert_close(ours(views), expected, atol=1e-3, rtol=1e-3)
    assert expected.shape == (2, 512)


def test_fine_tuning_has_the_gradients_of_the_resnet_in_transformers(resnet):
    from transformers import ResNetModel

    ours, theirs = (
        MVCNN(MVCNNSettings(model=resnet, size=32, trainable="all")),
        ResNetModel.from_pretrained(resnet),
    )
    views = random_views(4, 32)
    ours(views).square().mean().backward()
    plain_mvcnn(theirs.train(), views).square().mean().backward()
    first = theirs.embedder.embedder.convolution.weight
    torch.testing.assert_close(
        ours.trunk[0].embedder.convolution.weight.grad, first.grad, atol=1e-4, rtol=1e-3
    )
    assert sum(p.grad.numel() for p in ours.parameters()) == sum(p.numel() for p in theirs.parameters())


@pytest.mark.parametrize("trainable", ["last_stage", "all"])
def test_weights_trained_by_release_0_2_give_the_features_that_they_gave(trainable, tmp_path):
    """The files in v1/ were written by that release, and are never made again."""
    v1, compute = Path(__file__).parent / "v1", Compute.choose("cpu")
    settings = tiny_settings(save_resnet(tmp_path, embedding_size=4, hidden_sizes=[4, 6, 8]), trainable)
    model = load_backbone("mvcnn", settings, v1 / f"mvcnn-{trainable}.safetensors", compute)
    expected = json.loads((v1 / "features.json").read_bytes())[trainable]
    np.testing.assert_allclose(list(embed(model, shapes("mvcnn", 2)[0], compute)), expected, atol=1e-4)


def test_a_resnet_of_bottleneck_blocks_works_too(tmp_path):
    from transformers import ResNetModel

    folder, views = save_resnet(tmp_path, layer_type="bottleneck"), random_views(2, 32)
    expected = plain_mvcnn(ResNetModel.from_pretrained(folder), views)
    torch.testing.assert_close(MVCNN(MVCNNSettings(model=folder, size=32)).eval()(views), expected)


def test_only_the_named_stages_train(resnet):
    def trained(trainable):
        model = MVCNN(MVCNNSettings(model=resnet, trainable=trainable))
        return {name.split(".")[1] for name, p in model.named_parameters() if p.requires_grad}

    assert [trained(part) for part in ("none", "last_stage", "all")] == [set(), {"3"}, set("0123")]


def test_crops_stay_inside_the_view_and_half_are_mirrored(resnet):
    ramp = torch.linspace(0, 1, 32).expand(100, 4, 32, 32)
    crops = MVCNN(MVCNNSettings(model=resnet, size=32)).augment(ramp)
    spans = crops[..., 0, -1] - crops[..., 0, 0]
    assert 0.2 < spans.abs().min() < 0.35 and spans.abs().max() > 0.95
    assert 0.4 < (spans < 0).float().mean() < 0.6
    assert (crops.diff()[..., 2:-2].abs() > 0).all()


def test_a_cached_model_needs_no_network(monkeypatch):
    MVCNN(MVCNNSettings())
    monkeypatch.setattr("huggingface_hub.hf_hub_download", None)
    assert MVCNN(MVCNNSettings()).width == 512


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda f: (f / "model.safetensors").rename(f / "pytorch_model.bin"), "has no model.safetensors"),
        (lambda f: (f / "model.safetensors").write_text("version https://git-lfs"), "damaged"),
        (lambda f: (f / "config.json").write_text("{"), "damaged"),
        (lambda f: edit_config(f, model_type="vit"), "needs a ResNet"),
        (lambda f: edit_config(f, hidden_sizes=[8, 16, 64]), "wrong value"),
        (lambda f: edit_config(f, depths=[1, 5, 1]), "lacks"),
        (lambda f: edit_config(f, depths=[1, None, 1]), "wrong value"),
        (shutil.rmtree, "is not a folder"),
    ],
)
def test_an_unusable_model_folder_is_refused(resnet, tmp_path, damage, message):
    folder = Path(shutil.copytree(resnet, tmp_path / "model"))
    damage(folder)
    with pytest.raises(HertError, match=message):
        MVCNN(MVCNNSettings(model=str(folder)))


def edit_config(folder, **changes):
    path = folder / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("momentum", [0.1, None])
def test_the_pooled_layer_equals_batch_norm_and_maximum_over_every_point(device, momentum):
    layer = PooledLayer(6, 20).double().to(device)
    layer.norm.momentum = momentum
    torch.nn.init.normal_(layer.norm.weight)  # under a negative scale, the lowest point wins
    torch.nn.init.normal_(layer.norm.bias)
    plain = copy.deepcopy(layer)
    for training in (True, True, False):
        x = (torch.randn(3, 17, 6, device=device).double() + 2).requires_grad_()
        ours = layer.train(training)(x)
        theirs = plain.train(training).norm(plain.linear(x).mT).relu().amax(2)
        torch.testing.assert_close(ours, theirs)
        torch.testing.assert_close(
            torch.autograd.grad(ours.sin().sum(), [x, *layer.parameters()]),
            torch.autograd.grad(theirs.sin().sum(), [x, *plain.parameters()]),
        )
        torch.testing.assert_close(layer.state_dict(), plain.state_dict())


@pytest.mark.parametrize("offset", [-5, 0, 5])
def test_the_winning_points_in_bfloat16_are_the_highest_but_for_rounding(offset):
    x, weight = (torch.randn(3, 200, 16) + offset).bfloat16(), torch.rand(50, 16)
    products = weight @ x.float().mT
    torch.testing.assert_close(
        products.gather(2, _winners(x, weight)[..., None])[..., 0], products.amax(2), atol=0.1, rtol=0
    )


@pytest.mark.parametrize("name", ["mvcnn", "pointnet", "shapenets"])
def test_bfloat16_changes_features_by_rounding_alone(name):
    model = {
        "mvcnn": lambda: MVCNN(MVCNNSettings(size=32)),
        "pointnet": lambda: PointNet(PointNetSettings()),
        "shapenets": lambda: ShapeNets(ShapeNetsSettings()),
    }[name]()
    batch = torch.from_numpy(shapes(name, 8)[0])
    with torch.no_grad():
        exact = model(batch)
        with bfloat16(True):
            rounded = model(batch).float()
    assert not torch.equal(rounded, exact)
    assert torch.cosine_similarity(rounded, exact).min() > 0.99


def test_pointnet_ignores_order_position_and_scale():
    model, points = PointNet(PointNetSettings()).eval(), torch.randn(1, 100, 3)
    torch.testing.assert_close(model(points.flip(1) * 30 + 5), model(points))
    assert not torch.allclose(model(points * torch.tensor([1, 1, 3])), model(points), atol=1e-3)


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (lambda p: Sgd(p, 0.1), lambda p: torch.optim.SGD(p, 0.1)),
        (lambda p: Sgd(p, 0.1, 0.9, 0.01), lambda p: torch.optim.SGD(p, 0.1, 0.9, weight_decay=0.01)),
        (lambda p: Adam(p, 0.1, 0.5), lambda p: torch.optim.Adam(p, 0.1, (0.5, 0.999))),
    ],
)
def test_optimisers_equal_torchs(ours, theirs):
    a = torch.randn(4, 3, 2, 2).to(memory_format=torch.channels_last).requires_grad_()
    b = a.detach().contiguous().requires_grad_()
    ours, theirs = ours([a]), theirs([b])
    for _ in range(3):
        theirs.zero_grad()
        (a.flatten().sin().sum() + b.sin().sum()).backward()
        ours.step()
        theirs.step()
    torch.testing.assert_close(a, b)


def test_sgd_takes_gradients_in_any_layout_and_a_rate_in_a_tensor():
    weight = torch.ones(2, 2, requires_grad=True)
    optimiser = Sgd([weight], 0, momentum=0.5)
    for rate in torch.tensor([0.1, 0.2]):
        optimiser.rate = rate
        optimiser.step([torch.tensor([[1.0, -2.0], [0, 0]]).T])
    torch.testing.assert_close(weight, torch.tensor([[0.6, 1], [1.8, 1]]))


@pytest.mark.parametrize(("count", "size", "sizes"), [(98, 100, [98]), (97, 96, [49, 48]), (3, 2, [3])])
def test_batches_hold_every_row_and_never_one_alone(count, size, sizes):
    batches = shuffled_batches(count, size, torch.device("cpu"))
    assert [len(batch) for batch in batches] == sizes
    np.testing.assert_array_equal(torch.cat(batches).sort().values, np.arange(count))
