"""Division that rounds up, as when samples are counted in batches."""


def divide_up(total: int, size: int) -> int:
    """How many groups of `size` hold `total` items. Unlike `math.ceil`, it uses no floats."""
    return -(-total // size)
