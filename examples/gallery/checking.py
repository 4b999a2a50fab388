"""How the gallery's programs are compared with their references."""

from collections.abc import Callable

import torch


def compare(
    function: Callable[..., torch.Tensor],
    reference: Callable[..., torch.Tensor],
    *inputs: torch.Tensor,
) -> None:
    """Checks the result, and its gradient for each input of floats. The reference has float64."""
    own = [x.clone().requires_grad_(x.is_floating_point()) for x in inputs]
    wide = [x.double().requires_grad_() if x.is_floating_point() else x for x in inputs]
    result, expected = function(*own), reference(*wide)
    seed = torch.randn(result.shape)
    result.backward(seed)
    expected.backward(seed.double())
    slopes = [(a.grad, b.grad) for a, b in zip(own, wide, strict=True) if a.requires_grad]
    for got, wanted in [(result, expected), *slopes]:
        torch.testing.assert_close(got, wanted, rtol=1e-3, atol=1e-4, check_dtype=False)
    print(f"The result and {len(slopes)} gradients match.")
