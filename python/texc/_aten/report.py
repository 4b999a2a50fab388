"""What the back end has left to PyTorch."""

eager: dict[str, str] = {}


def note_eager(operator: str, reason: str) -> None:
    eager[operator] = reason
