import sys

import numpy as np
import pytest

import mottle
from mottle import registry
from mottle.plugins.features import dinov2
from tests.scenes import agreement, same_labels, scene, write_scenes


@pytest.fixture
def transformers():
    pytest.importorskip("torch")
    return pytest.importorskip("transformers")


def save_tiny_model(transformers, folder, seed):
    transformers.set_seed(seed)
    shape = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    config = transformers.Dinov2WithRegistersConfig(**shape, patch_size=14)
    transformers.AutoModel.from_config(config).save_pretrained(folder)
    dinov2._load.cache_clear()
    dinov2._folder_digest.cache_clear()


def test_tokens_are_those_of_the_models_own_preprocessing(transformers):
    import torch

    image, network = scene(0, 224, 224)[0], dinov2._load("facebook/dinov2-small")
    processor = transformers.AutoImageProcessor.from_pretrained("facebook/dinov2-small")
    pixels = processor(image, do_resize=False, do_center_crop=False, return_tensors="pt")
    with torch.inference_mode():
        expected = network(**pixels.to(network.device)).last_hidden_state[0, 1:].cpu()
    np.testing.assert_allclose(dinov2._patch_tokens(network, image), expected, atol=2e-3)


def test_finds_regions_at_any_thread_count(transformers, tmp_path):
    truths = write_scenes(tmp_path)
    result = mottle.discover(tmp_path, features="dinov2", topics=3, threads=2)
    assert agreement(result.labels, truths) > 0.85
    assert same_labels(mottle.apply(result.model, tmp_path, threads=1).labels, result.labels)


def test_features_are_reused_until_the_model_changes(transformers, tmp_path):
    write_scenes(tmp_path / "photos", 2)

    def seconds_extracting(topics):
        options = {"features": "dinov2", "settings": {"model": str(tmp_path / "model")}}
        return mottle.discover(tmp_path / "photos", topics=topics, **options).run["timings"][
            "extract"
        ]

    save_tiny_model(transformers, tmp_path / "model", seed=0)
    assert seconds_extracting(3) > 0
    assert seconds_extracting(4) == 0
    save_tiny_model(transformers, tmp_path / "model", seed=1)
    assert seconds_extracting(4) > 0


def test_a_folder_without_a_model_is_named(transformers, tmp_path):
    extractor = registry.configure("features", "dinov2", {"model": str(tmp_path)})
    with pytest.raises(mottle.InputError, match="cannot load the model"):
        extractor.extract(scene(0)[0])


def test_without_torch_it_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    dinov2._load.cache_clear()
    with pytest.raises(mottle.MottleError, match=r"pip install .*\[deep\]"):
        mottle.discover(scene(5)[0], features="dinov2")
