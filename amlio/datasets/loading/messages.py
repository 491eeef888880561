"""Python objects on a socket between two processes. Large arrays go as they are, with no copy."""

import pickle
import socket
from typing import Any

import cloudpickle
import numpy as np

Message = list[Any]
"""A pickle, and then the buffers that it leaves out."""
_LEAST_APART = 2**16  # A smaller buffer costs less to copy than to send by itself.
_NUMBER_BYTES = 8


def packed(value: Any) -> Message:
    apart = []

    def stays_in_pickle(buffer: pickle.PickleBuffer) -> bool:
        if buffer.raw().nbytes < _LEAST_APART:
            return True
        apart.append(buffer.raw())
        return False

    pickled = cloudpickle.dumps(value, protocol=5, buffer_callback=stays_in_pickle)
    return [pickled, *apart]


def unpacked(message: Message) -> Any:
    return pickle.loads(message[0], buffers=message[1:])


def send(channel: socket.socket, message: Message) -> None:
    channel.sendall(np.array([len(message), *map(len, message)], np.int64).tobytes())
    for part in message:
        channel.sendall(part)


def receive(channel: socket.socket) -> Message:
    """Raises EOFError if the other side is gone."""
    (count,) = _exactly(channel, _NUMBER_BYTES).view(np.int64).tolist()
    sizes = _exactly(channel, count * _NUMBER_BYTES).view(np.int64).tolist()
    return [_exactly(channel, size) for size in sizes]


def _exactly(channel: socket.socket, size: int) -> Any:
    """Receives exactly `size` bytes.

    It asks for them all in one call, since after each a thread must win the interpreter lock again.
    """
    data = np.empty(size, np.uint8)
    rest = data.data
    while len(rest):
        received = channel.recv_into(rest, len(rest), socket.MSG_WAITALL)
        if not received:
            raise EOFError
        rest = rest[received:]
    return data
