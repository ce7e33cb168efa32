from pathlib import Path

import pytest

from hert.errors import HertError
from hert.pipeline.params import read_params, resolve
from hert.pipeline.plan import plan
from hert.pipeline.workspace import init, workspace_files

ROOT = Path(__file__).parents[2]


def settings(tmp_path, text):
    (tmp_path / "params.yaml").write_bytes(text.encode())
    return resolve(read_params(tmp_path / "params.yaml"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("methods: {hert: {hre: {epoch: 3}}}", "methods.hert.hre.epoch: unknown key; did you mean 'epochs'"),
        ("preprocess: {look: fancy}", "preprocess.look: should be 'fast' or 'authors', not 'fancy'"),
        ("preprocess: {size: 2}", "preprocess.size: should be greater than or equal to 32, not 2"),
        ("preprocess: 3", "preprocess: should hold keys and values"),
        ("benchmark: {seeds: 2.5}", "benchmark.seeds: should be a valid integer"),
        ("benchmark: {seeds: true}", "benchmark.seeds: should be a number, not true"),
        ("  b: {path: x, methods: {hert: {k: true}}}", "datasets.b.methods.hert.k: should be a number"),
        ("benchmark: {methods: [hertt]}", "hertt"),
        ("benchmark: {methods: hert}", "benchmark.methods: should be a list"),
        ("benchmark: {feature_sets: [papers]}", "papers"),
        ("backbones: {mvcnn: {learning_rate: .nan}}", "backbones.mvcnn.learning_rate"),
        ("catalog: {seed: 1}\ncatalog: {seed: 2}", "duplicate key"),
        ("  b: {path: x, up: x}", "datasets.b.up: should be 'y', 'z' or 'unknown'"),
        ("  b: {up: y}", "datasets.b.path: missing"),
        ("  b: {path: x, preset: mn40}", "datasets.b.preset"),
        ("  b: {path: x, tuning: {hertt: y}}", "datasets.b.tuning has 'hertt'"),
        ("indexes: {a: {path: x, shard: 2}}", "indexes.a.shard: unknown key; did you mean 'shards'"),
        ("indexes: {a: {path: x, shards: 0}}", "indexes.a.shards: should be greater than or equal to 1"),
        ("indexes: {../a: {path: x}}", r"indexes.../a: a name"),
        ("indexes: [a]", "indexes: should list"),
        ("  a b: {path: x}", "datasets.a b: a name"),
    ],
)
def test_a_fault_is_named(tmp_path, text, message):
    with pytest.raises(HertError, match=message):
        settings(tmp_path, f"datasets:\n  a: {{path: x}}\n{text}\n")


def test_a_data_sets_own_settings_win_then_common_ones_then_its_presets(tmp_path):
    text = "datasets:\r\n  so-mn40: {path: x}\r\n  so-abo: {path: x, up: z, methods: {hert: {k: 7}}}\r\n"
    sets = settings(tmp_path, f"\ufeff{text}methods: {{hert: {{hre: {{epochs: 3}}}}}}\r\ncatalog:\r\n")
    assert [(s.up, s.methods.hert.k, s.methods.hert.hre.epochs) for s in sets.values()] == [
        ("z", 50, 3),
        ("z", 7, 3),
    ]
    assert settings(tmp_path, text + "methods: {hert: {k: 9}}")["so-mn40"].methods.hert.k == 9


def test_the_checkout_is_the_workspace_that_init_writes(tmp_path):
    init(tmp_path, {}, None)
    for name in {*workspace_files(), "params.yaml"} - {".gitignore"}:
        assert (ROOT / name).read_text() == (tmp_path / name).read_text(), name
    assert (tmp_path / ".gitignore").read_text() in (ROOT / ".gitignore").read_text()
    assert "analytics = false" in (tmp_path / ".dvc/config").read_text()


def test_init_again_adds_a_data_set_and_keeps_the_users_edits(tmp_path):
    init(tmp_path, {"so-abo": None}, None)
    for name in ("params.yaml", "Snakefile"):
        (tmp_path / name).write_text((tmp_path / name).read_text() + "# mine\n")
    init(tmp_path, {"so-mn40": None}, None)
    assert list(resolve(read_params(tmp_path / "params.yaml"))) == ["so-abo", "so-mn40"]
    assert all("# mine" in (tmp_path / name).read_text() for name in ("params.yaml", "Snakefile"))
    with pytest.raises(HertError, match="already lists 'so-abo'"):
        init(tmp_path, {"so-abo": tmp_path / "elsewhere"}, None)


def test_init_writes_nothing_when_a_folder_is_missing(tmp_path):
    with pytest.raises(HertError, match="nowhere does not exist"):
        init(tmp_path / "new", {"mine": tmp_path / "nowhere"}, None)
    assert not (tmp_path / "new").exists()


def test_a_model_folder_named_from_the_home_folder_is_an_input(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "dino").mkdir()
    sets = settings(tmp_path, "datasets: {a: {path: x}}\nbackbones: {foundation: {model: ~/dino}}")
    jobs = {job.key: job for job in plan(sets)}
    assert jobs["embed", "a", "foundation"].sources == {"model": tmp_path / "dino"}
