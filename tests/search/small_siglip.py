"""A SigLIP with random weights that knows a few words."""

WORDS = ["<pad>", "<unk>", "a", "photo", "of", ".", "hex", "bolt", "gear"]
SMALL = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 32}


def save_siglip(folder):
    import tokenizers
    import torch
    from transformers import SiglipConfig, SiglipModel

    text = {"vocab_size": len(WORDS), "max_position_embeddings": 12, "bos_token_id": 0, "eos_token_id": 0}
    torch.manual_seed(0)
    config = SiglipConfig(
        text_config=SMALL | text, vision_config=SMALL | {"image_size": 56, "patch_size": 14}
    )
    (network := SiglipModel(config).eval()).save_pretrained(folder)
    (folder / "preprocessor_config.json").write_text('{"image_mean": [0.5], "image_std": [0.5]}')
    tokenizer = tokenizers.Tokenizer(
        tokenizers.models.WordLevel({w: n for n, w in enumerate(WORDS)}, "<unk>")
    )
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    tokenizer.enable_padding(pad_id=0)
    tokenizer.save(str(folder / "tokenizer.json"))
    return network
