"""The text side of SigLIP, whose vectors lie near those of the pictures that they describe."""

import numpy as np
import torch
from tokenizers import Tokenizer
from transformers import SiglipTextConfig, SiglipTextModel

from hert.backbones.hub import model_file, read_pretrained
from hert.compute import one_thread
from hert.errors import HertError

PROMPT = "a photo of a {}."  # in lower case, as the model was trained


class SiglipText:
    def __init__(self, model: str) -> None:
        self._tokenizer = Tokenizer.from_file(str(model_file(model, "tokenizer.json")))
        whole, weights = read_pretrained(model, "text_model.")
        config = SiglipTextConfig(**whole["text_config"])
        # `from_pretrained` would print a progress bar, and a report on all the weights of the vision side.
        with torch.device("meta"):
            self._network = SiglipTextModel(config).eval()
        if self._network.load_state_dict(weights, strict=False, assign=True).missing_keys:
            raise HertError(f"the files of the model '{model}' lack its text side")
        self._length = config.max_position_embeddings
        padding = self._tokenizer.padding or {"pad_id": config.pad_token_id}
        self._tokenizer.enable_padding(pad_id=padding["pad_id"], length=self._length)

    @one_thread()
    @torch.inference_mode()
    def __call__(self, words: str) -> np.ndarray:
        tokens = self._tokenizer.encode(PROMPT.format(words.lower())).ids
        if len(tokens) > self._length:
            raise HertError(
                f"the words make {len(tokens)} tokens, and the model reads {self._length} at most"
            )
        places = torch.arange(self._length)[None]
        return self._network(torch.tensor([tokens]), position_ids=places).pooler_output[0].numpy()
