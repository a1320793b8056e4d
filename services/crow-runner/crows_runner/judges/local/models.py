"""The three models, which take and return plain lists. Nothing else in the flock imports torch."""

import shlex
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, Protocol

from crows_shared.errors import Refusal

NLI = "MoritzLaurer/DeBERTa-v3-large-mnli-fever-anli-ling-wanli"
RANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"
EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2"
_BATCH_CHARS = 3000
_PADDING_CHARS = 400

Pair = tuple[str, str]


class Inference(NamedTuple):
    """The log-odds that a premise entails, and that it contradicts, a hypothesis."""

    entails: float
    contradicts: float


class LocalModels(Protocol):
    def infer(self, pairs: Sequence[Pair]) -> list[Inference]: ...

    def rank(self, pairs: Sequence[Pair]) -> list[float]:
        """The log-odds that each second text answers the first."""

    def similar(self, left: Sequence[str], right: Sequence[str]) -> list[list[float]]:
        """The cosine between every text on the left and every text on the right."""


class TorchModels:
    """Loading and every method block. `checkpoint` runs before each batch, and may raise to stop the work."""

    def __init__(self, checkpoint: Callable[[], None] = lambda: None) -> None:
        try:
            import torch
            import transformers
        except ImportError:
            install = f"{shlex.quote(sys.executable)} -m pip install -e '.[local]'"
            raise Refusal(f"CROWS_JUDGE=local needs its extra. In the checkout, run: {install}") from None
        self._torch: Any = torch
        self._hub: Any = transformers
        self._checkpoint = checkpoint
        self._hub.logging.set_verbosity_error()
        self._hub.logging.disable_progress_bar()
        self._nli = self._load(NLI, self._hub.AutoModelForSequenceClassification)
        self._ranker = self._load(RANKER, self._hub.AutoModelForSequenceClassification)
        self._embedder = self._load(EMBEDDER, self._hub.AutoModel)

    def infer(self, pairs: Sequence[Pair]) -> list[Inference]:
        def log_odds(output: Any, _mask: Any) -> Any:
            return output.logits.double().softmax(-1).logit()

        rows = self._run(self._nli, pairs, log_odds)
        return [Inference(entails, contradicts) for entails, _neutral, contradicts in rows]

    def rank(self, pairs: Sequence[Pair]) -> list[float]:
        return self._run(self._ranker, pairs, lambda output, _mask: output.logits[:, 0])

    def similar(self, left: Sequence[str], right: Sequence[str]) -> list[list[float]]:
        def direction(output: Any, mask: Any) -> Any:
            summed = (output.last_hidden_state.float() * mask[..., None]).sum(1)
            return self._torch.nn.functional.normalize(summed)

        vectors = self._torch.tensor(self._run(self._embedder, [*left, *right], direction))
        cosines: list[list[float]] = (vectors[: len(left)] @ vectors[len(left) :].T).tolist()
        return cosines

    def _load(self, name: str, kind: Any) -> tuple[Any, Any]:
        # bfloat16 is three times as fast on a processor that has it, and far slower on one that does not.
        native = self._torch.cpu.get_capabilities().get("avx512_bf16")
        dtype = self._torch.bfloat16 if native else self._torch.float32
        try:
            model = kind.from_pretrained(name, dtype=dtype, use_safetensors=True)
            return self._hub.AutoTokenizer.from_pretrained(name), model.eval()
        except OSError:
            raise Refusal(
                f"The local judge cannot load {name}. Its first run needs huggingface.co."
            ) from None

    def _run(
        self, loaded: tuple[Any, Any], inputs: Sequence[str | Pair], read: Callable[[Any, Any], Any]
    ) -> list[Any]:
        tokenizer, model = loaded
        results: dict[str | Pair, Any] = {}
        for batch in batches(inputs):
            self._checkpoint()
            # Callers pass windows, so the cut reaches only text that is mostly digits or symbols.
            tokens = tokenizer(batch, padding=True, truncation=True, max_length=512, return_tensors="pt")
            with self._torch.inference_mode():
                results.update(zip(batch, read(model(**tokens), tokens.attention_mask).tolist(), strict=True))
        return [results[item] for item in inputs]


def batches(inputs: Sequence[str | Pair]) -> Iterator[list[str | Pair]]:
    """Each distinct input once, with others of like length, because padding costs as much as text."""
    batch: list[str | Pair] = []
    chars = 0
    for size, item in sorted((len("".join(item)), item) for item in set(inputs)):
        if batch and (chars + size > _BATCH_CHARS or size * len(batch) - chars > _PADDING_CHARS):
            yield batch
            batch, chars = [], 0
        batch.append(item)
        chars += size
    if batch:
        yield batch
