"""A model and a folder of parts that are indexed in moments."""

import json
import struct
from pathlib import Path

import numpy as np
import trimesh
from click.testing import CliRunner
from safetensors.numpy import save_file
from scipy.spatial.transform import Rotation

from hert import open_index
from hert.cli import main
from hert.search.indexing.indexer import update_index

CASES = Path(__file__).with_name("cases")
SETTINGS = {"preprocess": {"size": 112}, "foundation": {"size": 56, "views": 2}}
HOSTILE = '<img src=x onerror=alert(1)> "é" & 零件 #1%41?.stl'
GEAR = "solid_of_revolution/gear/gear_000.stl"
BOLT = "solid_of_revolution/bolt/bolt_000.stl"
BLOCK = "rectangular_prism/u_block/u_block_000.stl"


def save_model(folder, seed=0, width=32):
    """A one-layer DINOv2 with random weights."""
    random = np.random.default_rng(seed)
    layer = "encoder.layer.0"
    linear = [f"attention.attention.{part}" for part in ("query", "key", "value")]
    linear += ["attention.output.dense", "mlp.fc1", "mlp.fc2"]
    shapes = {
        "embeddings.cls_token": (1, 1, width),
        "embeddings.position_embeddings": (1, 17, width),
        "embeddings.patch_embeddings.projection.weight": (width, 3, 14, 14),
        "embeddings.patch_embeddings.projection.bias": (width,),
        **{f"{layer}.{name}.weight": (width, width) for name in linear},
        **{f"{layer}.{name}.bias": (width,) for name in [*linear, "norm1", "norm2"]},
        "layernorm.bias": (width,),
    }
    weights = {name: 0.2 * random.standard_normal(shape, np.float32) for name, shape in shapes.items()}
    gains = ["norm1.weight", "norm2.weight", "layer_scale1.lambda1", "layer_scale2.lambda1"]
    for name in [*(f"{layer}.{gain}" for gain in gains), "layernorm.weight"]:
        weights[name] = np.ones(width, np.float32)
    config = {"architectures": ["Dinov2Model"], "patch_size": 14, "image_size": 56, "layer_norm_eps": 1e-6}
    config |= {"use_swiglu_ffn": False, "hidden_act": "gelu", "qkv_bias": True, "num_channels": 3}
    folder.mkdir(exist_ok=True)
    save_file(weights, folder / "model.safetensors")
    (folder / "config.json").write_text(
        json.dumps(config | {"num_hidden_layers": 1, "num_attention_heads": 2})
    )
    (folder / "preprocessor_config.json").write_text('{"image_mean": [0.5], "image_std": [0.25]}')
    return str(folder)


def save_copy(original, path, scale=1.0, seed=0):
    """Turned, moved, scaled and subdivided, in the format that `path` names."""
    mesh = trimesh.load_mesh(original).subdivide()
    mesh.vertices = scale * (Rotation.random(random_state=seed).apply(np.array(mesh.vertices)) + 5)
    path.parent.mkdir(parents=True, exist_ok=True)
    mesh.export(path)
    return path


def unseen(root, path=GEAR):
    """The same triangles in a file of other bytes, which a query has to render."""
    copy = root / "unseen.stl"
    copy.write_bytes(b"another header".ljust(80) + (root / "parts" / path).read_bytes()[80:])
    return copy


def truncated_stl():
    return bytes(80) + struct.pack("<I", 100) + bytes(75)


def updated(root, **settings):
    return update_index(root / "parts", root / "index", settings, 1)


def stored(root):
    """All that a reader sees of the index."""
    with open_index(root / "index") as index:
        parts = [(index.part(path), index.store.key(index.store.row(path))) for path in index.paths]
        return index.spec, parts, index.embeddings.tobytes(), index.rejected


def hert(*arguments, status=0):
    result = CliRunner().invoke(main, [str(argument) for argument in arguments], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result
