"""Version 5's segments, against the Python driver's own codec."""

from io import BytesIO
from random import Random

import pytest
from cassandra.connection import segment_codec_lz4, segment_codec_no_compression

from ringlab.model.errors import ProtocolError
from ringlab.native.segments import Segments

OPTIONS = bytes.fromhex("05 00 0000 05 00000000")
SEGMENT = bytes.fromhex("090002 a4c8c1") + OPTIONS + bytes.fromhex("1086284d")
NOISE = Random(1).randbytes(300_000)  # It grows under LZ4.

codecs = pytest.mark.parametrize(
    ("compressed", "codec"),
    [(False, segment_codec_no_compression), (True, segment_codec_lz4)],
    ids=["plain", "lz4"],
)


def test_a_known_segment():
    assert list(Segments(compressed=False).wrap([OPTIONS])) == [SEGMENT]


def test_a_payload_waits_for_its_last_byte():
    segments, taken = Segments(compressed=False), []
    for byte in SEGMENT:
        segments.feed(bytes([byte]))
        taken.append(segments.take())
    assert taken == [None] * (len(SEGMENT) - 1) + [OPTIONS]


def test_every_flipped_bit_is_noticed():
    for bit in range(len(SEGMENT) * 8):
        segments = Segments(compressed=False)
        segments.feed((int.from_bytes(SEGMENT) ^ 1 << bit).to_bytes(len(SEGMENT)))
        with pytest.raises(ProtocolError, match="CRC mismatch"):
            segments.take()


@codecs
def test_small_frames_share_a_segment_and_a_large_one_is_sliced(compressed, codec):
    frames, read = [b"a", b"b", NOISE, NOISE[:100_000], bytes(100_000), b"c"], []
    for segment in map(BytesIO, Segments(compressed).wrap(frames)):
        read.append(codec.decode(segment, codec.decode_header(segment)))
    assert [segment.is_self_contained for segment in read] == [True, False, False, False, True, True]
    assert b"".join(segment.payload for segment in read) == b"".join(frames)


@codecs
@pytest.mark.parametrize("frame", [OPTIONS, NOISE, bytes(300_000)], ids=["small", "noise", "zeros"])
def test_the_drivers_segments_are_read(compressed, codec, frame):
    codec.encode(written := BytesIO(), frame)
    segments = Segments(compressed)
    segments.feed(written.getvalue())
    assert b"".join(iter(segments.take, None)) == frame
