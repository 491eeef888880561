"""The two functions that a parallel step calls."""


def init():
    pass


def run(mini_batch):
    return [str(item) for item in mini_batch]
