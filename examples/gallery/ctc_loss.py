"""The loss of connectionist temporal classification, for sequences of differing lengths."""

import torch
from checking import compare

import texc as te
import texc.torch

NEVER = -1e30  # The logarithm of a probability of 0. Minus infinity would give slopes of NaN.


def log_add(*terms: te.Expr) -> te.Expr:
    peak = terms[0]
    for term in terms[1:]:
        peak = te.maximum(peak, term)
    peak = te.stop_gradient(peak)
    return peak + te.log(sum(te.exp(term - peak) for term in terms))


def ctc_loss() -> texc.torch.Function:
    n, batch, letters = te.var("n"), te.var("batch"), te.var("letters")
    logits = te.placeholder((n, batch, te.var("classes")), name="logits")
    label = te.placeholder((batch, letters), "int64", "label")
    frames, lengths = (te.placeholder((batch,), "int64", name) for name in ("frames", "lengths"))
    log_p = te.ops.log_softmax(logits)
    # The label, with the blank, class 0, around each letter.
    symbol = te.compute(
        (batch, 2 * letters + 1), lambda b, s: te.select(s % 2 == 1, label[b, s // 2], 0), "symbol"
    )

    def advance(alpha: te.Tensor, t: te.Expr, b: te.Expr, s: te.Expr) -> te.Expr:
        move = te.select(s >= 1, alpha[t - 1, b, s - 1], NEVER)
        may_skip = (s >= 2) & (symbol[b, s] != symbol[b, s - 2])
        arrived = log_add(
            alpha[t - 1, b, s], move, te.select(may_skip, alpha[t - 1, b, s - 2], NEVER)
        )
        return log_p[t, b, symbol[b, s]] + te.select(t > 0, arrived, te.select(s < 2, 0, NEVER))

    alpha = te.recurrence((n, *symbol.shape), advance, name="alpha")

    def loss(b: te.Expr) -> te.Expr:
        last, end = frames[b] - 1, 2 * lengths[b]
        return -log_add(alpha[last, b, end], te.select(end > 0, alpha[last, b, end - 1], NEVER))

    return texc.torch.function([logits, label, frames, lengths], te.compute((batch,), loss, "loss"))


def reference(logits: torch.Tensor, *targets: torch.Tensor) -> torch.Tensor:
    label, frames, lengths = targets
    log_p = logits.log_softmax(2)
    return torch.nn.functional.ctc_loss(log_p, label, frames, lengths, reduction="none")


if __name__ == "__main__":
    frames, lengths = torch.tensor([50, 41, 30, 50]), torch.tensor([12, 7, 0, 1])
    label = torch.randint(1, 6, (4, 12))
    compare(ctc_loss(), reference, torch.randn(50, 4, 6), label, frames, lengths)
