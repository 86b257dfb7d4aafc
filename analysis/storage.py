"""An examined photograph as bytes, so that it is examined only once."""

from collections.abc import Iterator, Mapping
from compression import zstd
from dataclasses import replace
from mmap import mmap
from typing import Any

import msgspec
import numpy as np

from analysis.arrays import Array, Image
from analysis.findings import MaskKind, Photo

_FORMAT = 3
_COMPRESSION: dict[int, int] = {
    zstd.CompressionParameter.compression_level: 1,
    zstd.CompressionParameter.checksum_flag: 1,
}


class _Header(msgspec.Struct):
    format: int


class _Packed(msgspec.Struct, array_like=True):
    dtype: str
    shape: tuple[int, ...]
    is_compressed: bool
    data: memoryview

    @classmethod
    def of(cls, array: Array, compress: bool) -> _Packed:
        data = array.tobytes()
        return cls(array.dtype.str, array.shape, compress, memoryview(_compressed(data) if compress else data))

    def unpack(self) -> Array:
        data = zstd.decompress(self.data) if self.is_compressed else self.data
        return np.frombuffer(data, self.dtype).reshape(self.shape)


class _Stored(_Header):
    photo: Photo
    """Without the following."""
    pixels: _Packed
    masks: dict[MaskKind, _Packed]


class _PackedMasks(Mapping[MaskKind, Image]):
    """Unpacked at each use, which takes under a millisecond, since together they take 11 MB."""

    def __init__(self, packed: dict[MaskKind, _Packed]) -> None:
        self._packed = packed

    def __getitem__(self, kind: MaskKind) -> Image:
        return self._packed[kind].unpack()

    def __contains__(self, kind: object) -> bool:
        return kind in self._packed

    def __iter__(self) -> Iterator[MaskKind]:
        return iter(self._packed)

    def __len__(self) -> int:
        return len(self._packed)


def dump_photo(photo: Photo) -> bytes:
    masks = {kind: _Packed.of(mask, compress=True) for kind, mask in photo.working_masks.items()}
    rest = replace(photo, pixels=np.zeros(0), working_masks={})
    stored = _Stored(_FORMAT, rest, _Packed.of(photo.pixels, compress=False), masks)
    return msgspec.msgpack.encode(stored, enc_hook=_pack)


def load_photo(data: bytes | mmap) -> Photo:
    """Raises ValueError for bytes that `dump_photo` did not write, or wrote in another format.

    The arrays are read-only. Pixels and masks stay in `data`, so from a mapped file only what is used is read.
    """
    try:
        if (found := msgspec.msgpack.decode(data, type=_Header).format) != _FORMAT:
            raise ValueError(f"stored findings are in format {found}; this version reads {_FORMAT}")
        stored = msgspec.msgpack.decode(data, type=_Stored, dec_hook=_unpack)
    except (msgspec.DecodeError, zstd.ZstdError) as error:
        raise ValueError(f"stored findings are damaged: {error}") from error
    return replace(stored.photo, pixels=stored.pixels.unpack(), working_masks=_PackedMasks(stored.masks))


def _compressed(data: bytes) -> bytes:
    return zstd.compress(data, options=_COMPRESSION)


def _pack(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else _Packed.of(value, compress=True)


def _unpack(_: type, packed: Any) -> Array:
    return msgspec.convert(packed, _Packed).unpack()
