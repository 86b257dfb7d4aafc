"""An examined photograph as bytes, so that it is examined only once."""

import zlib
from typing import Any

import msgspec
import numpy as np

from analysis.findings import Photo

_FORMAT = 1


class _Envelope(msgspec.Struct):
    format: int
    photo: msgspec.Raw


def dump_photo(photo: Photo) -> bytes:
    return msgspec.msgpack.encode({"format": _FORMAT, "photo": photo}, enc_hook=_pack_array)


def load_photo(data: bytes) -> Photo:
    """Raises ValueError for bytes that `dump_photo` did not write, or wrote in a later format."""
    try:
        envelope = msgspec.msgpack.decode(data, type=_Envelope)
        if envelope.format != _FORMAT:
            raise ValueError(f"stored findings are in format {envelope.format}; this version reads {_FORMAT}")
        return msgspec.msgpack.decode(envelope.photo, type=Photo, dec_hook=_unpack_array)
    except (msgspec.DecodeError, zlib.error) as error:
        raise ValueError(f"stored findings are damaged: {error}") from error


def _pack_array(value: Any) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    # Run lengths shrink masks a hundredfold, and cost little on pixels that would not shrink anyway.
    packer = zlib.compressobj(1, strategy=zlib.Z_RLE)
    return value.dtype.str, value.shape, packer.compress(value.tobytes()) + packer.flush()


def _unpack_array(_: type, packed: Any) -> Any:
    dtype, shape, data = packed
    return np.frombuffer(bytearray(zlib.decompress(data)), dtype).reshape(shape)
