import json
from itertools import product

import pytest
import torch
import torch.nn.functional as F
import transformers as tf

from hert.backbones.foundation import vit
from hert.backbones.foundation.model import Foundation, Siglip
from hert.backbones.hub import model_file, read_pretrained
from hert.backbones.settings import FoundationSettings, SiglipSettings
from hert.errors import HertError

MEAN, DEVIATION = torch.tensor([0.5, 0.4, 0.3]), torch.tensor([0.2, 0.3, 0.25])
SMALL = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 64}
SIGHT = {"image_size": 56, "patch_size": 14, **SMALL}


def saved(model, folder):
    """With every weight random, so that no gain of 1 or bias of 0 hides a mistake."""
    generator = torch.Generator().manual_seed(0)
    for weight in model.parameters():
        weight.data = torch.randn(weight.shape, generator=generator) * (0.5 if weight.ndim == 1 else 0.1)
    model.eval().save_pretrained(folder)
    statistics = {"image_mean": MEAN.tolist(), "image_std": DEVIATION.tolist()}
    (folder / "preprocessor_config.json").write_text(json.dumps(statistics))
    return str(folder)


@pytest.fixture(autouse=True)
def float32(monkeypatch):
    """So that results equal those of transformers on any CPU."""
    monkeypatch.setattr(vit, "fastest_type", lambda _: torch.float32)


@pytest.fixture
def siglip():
    return tf.SiglipModel(tf.SiglipConfig(text_config={"vocab_size": 8, **SMALL}, vision_config=SIGHT))


@pytest.fixture
def dino():
    return tf.Dinov2Model(tf.Dinov2Config(**{**SIGHT, "image_size": 98}))


@pytest.fixture
def views():
    """Two objects on white; the second is smaller, and its last view is blank."""
    views = torch.full((2, 12, 56, 56), 255, dtype=torch.uint8)
    noise = torch.randint(255, (12, 30, 40), generator=torch.Generator().manual_seed(1))
    views[0, :, 10:40, 5:45] = noise
    views[1, :11, 16:26, 16:36] = noise[:11, :10, :20]
    return views


def pooled(encode, views):
    pixels = (views.flatten(0, 1)[:, None] / 255 - MEAN[:, None, None]) / DEVIATION[:, None, None]
    return F.normalize(encode(pixels)).unflatten(0, views.shape[:2]).mean(1)


def test_with_the_background_kept_it_is_the_model_of_transformers(dino, views, tmp_path):
    ours = Foundation(FoundationSettings(saved(dino, tmp_path), views=12, size=56, background="keep"))
    torch.testing.assert_close(ours(views), pooled(lambda pixels: dino(pixels).pooler_output, views))


def test_siglip_is_the_vision_side_of_the_model_of_transformers(siglip, views, tmp_path):
    ours = Siglip(SiglipSettings(saved(siglip, tmp_path), background="keep"))
    theirs = pooled(lambda pixels: siglip.vision_model(pixels).pooler_output, views[:, [1, 10]])
    torch.testing.assert_close(ours(views), theirs)


def test_siglip_reads_nothing_of_the_text_side(siglip, tmp_path):
    weights = read_pretrained(saved(siglip, tmp_path), "vision_model.")[1]
    assert weights.keys() == siglip.vision_model.state_dict().keys()


def test_another_kind_of_model_is_refused_as_siglip(dino, tmp_path):
    with pytest.raises(HertError, match="not a SigLIP model"):
        Siglip(SiglipSettings(saved(dino, tmp_path)))


def two_discs():
    rows, columns = torch.meshgrid(torch.arange(224), torch.arange(224), indexing="ij")
    discs = [(rows - 112).square() + (columns - x).square() < r * r for x, r in [(112, 100), (70, 50)]]
    return torch.stack([torch.where(disc, 40 + rows // 2 + columns % 32, 255) for disc in discs]).byte()


@pytest.mark.slow
@torch.no_grad()
def test_published_siglip_survives_merging_and_bfloat16(monkeypatch):
    folder, views = model_file(SiglipSettings.model, "config.json").parent, two_discs()
    pixels = (views[:, None] / 127.5 - 1).expand(-1, 3, -1, -1)
    theirs, ours = (
        tf.SiglipVisionModel.from_pretrained(folder)(pixels).pooler_output,
        Siglip(SiglipSettings()),
    )
    merged = ours(views[:, None].expand(-1, 12, -1, -1))
    assert F.cosine_similarity(merged, theirs).min() > max(0.97, F.cosine_similarity(*theirs, dim=0))
    monkeypatch.setattr(vit, "fastest_type", lambda _: torch.bfloat16)
    assert F.cosine_similarity(ours.encoder(views), merged).min() > 0.999


@pytest.mark.slow
def test_with_the_published_weights_it_is_the_model_of_transformers(monkeypatch):
    folder, views = model_file(FoundationSettings.model, "config.json").parent, two_discs()
    mean, deviation = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[:, :, None, None]
    with torch.no_grad():
        theirs = tf.AutoModel.from_pretrained(folder)((views[:, None] / 255 - mean) / deviation).pooler_output
        kept, merged = (
            Foundation(FoundationSettings(views=1, background=background))(views[:, None])
            for background in ("keep", "merge")
        )
    torch.testing.assert_close(kept, F.normalize(theirs), atol=2e-5, rtol=0)
    assert F.cosine_similarity(merged, theirs).min() > 0.9 > F.cosine_similarity(*theirs, dim=0)
    monkeypatch.setattr(vit, "fastest_type", lambda _: torch.bfloat16)
    assert F.cosine_similarity(Foundation(FoundationSettings(views=1))(views[:, None]), merged).min() > 0.999


def test_merging_equals_giving_each_blank_patch_its_regions_mean(dino, views, tmp_path):
    views = views.repeat_interleave(2, 2).repeat_interleave(2, 3)  # 8 x 8 patches: 2 x 2 to a region
    ours = Foundation(FoundationSettings(saved(dino, tmp_path), views=12, size=112))
    blank = views.view(24, 8, 14, 8, 14).amin((2, 4)) == 255

    def average(module, arguments, tokens):
        for grid, is_blank in zip(tokens[:, 1:].view(24, 8, 8, -1), blank, strict=True):
            for top, left in product(range(0, 8, 2), repeat=2):
                region, members = (values[top : top + 2, left : left + 2] for values in (grid, is_blank))
                region[members] = region[members].mean(0)

    dino.embeddings.register_forward_hook(average)
    with torch.no_grad():
        torch.testing.assert_close(ours(views), pooled(lambda pixels: dino(pixels).pooler_output, views))
        torch.testing.assert_close(ours(views[1:]), ours(views)[1:])


@pytest.mark.parametrize(
    ("make", "encode"),
    [
        (
            lambda: tf.ViTModel(tf.ViTConfig(**SIGHT), add_pooling_layer=False),
            lambda model, pixels: model(pixels).last_hidden_state[:, 0],
        ),
        (
            lambda: tf.CLIPModel(tf.CLIPConfig(text_config=SMALL, vision_config=SIGHT, projection_dim=8)),
            lambda model, pixels: model.visual_projection(model.vision_model(pixels).pooler_output),
        ),
        (
            lambda: tf.Dinov2WithRegistersModel(tf.Dinov2WithRegistersConfig(**{**SIGHT, "image_size": 98})),
            lambda model, pixels: model(pixels).pooler_output,
        ),
        (
            lambda: tf.ResNetModel(tf.ResNetConfig(embedding_size=8, hidden_sizes=[8, 16], depths=[1, 1])),
            lambda model, pixels: model(pixels).pooler_output.flatten(1),
        ),
    ],
    ids=["vit", "clip", "registers", "resnet"],
)
def test_other_vision_models_give_their_own_image_vector(make, encode, views, tmp_path):
    model = make()
    ours = Foundation(FoundationSettings(saved(model, tmp_path), size=56)).eval()
    torch.testing.assert_close(ours(views), pooled(lambda pixels: encode(model, pixels), views[:, 1::3]))


def test_views_of_another_size_are_resized(dino, views, tmp_path):
    ours = Foundation(FoundationSettings(saved(dino, tmp_path), size=56))
    flat = torch.full_like(views, 255)
    flat[..., 21:35, 21:35] = 90
    doubled = flat.repeat_interleave(2, 2).repeat_interleave(2, 3)
    assert F.cosine_similarity(ours(doubled), ours(flat)).min() > 0.99


@pytest.mark.parametrize("count", range(1, 13))
def test_no_view_is_embedded_twice(count):
    assert len(set(FoundationSettings(views=count).chosen(12))) == count


def test_a_text_model_is_refused(tmp_path):
    with pytest.raises(HertError, match="not a vision model"):
        Foundation(FoundationSettings(saved(tf.BertModel(tf.BertConfig(vocab_size=8, **SMALL)), tmp_path)))


def test_pickled_weights_are_refused(dino, tmp_path):
    saved(dino, tmp_path)
    (tmp_path / "model.safetensors").unlink()
    torch.save(dino.state_dict(), tmp_path / "pytorch_model.bin")
    with pytest.raises(HertError, match=r"no model\.safetensors"):
        Foundation(FoundationSettings(str(tmp_path)))


def test_weights_that_do_not_fit_the_configuration_are_refused(dino, tmp_path):
    saved(dino, tmp_path)
    config = json.loads((tmp_path / "config.json").read_text())
    (tmp_path / "config.json").write_text(json.dumps({**config, "num_hidden_layers": 3}))
    with pytest.raises(HertError, match=r"lack 'encoder\.layer\.2"):
        Foundation(FoundationSettings(str(tmp_path)))
