"""The frame decoder, however the bytes are cut."""

import pytest

from ringlab.model.errors import InvalidRequest, ProtocolError
from ringlab.native.wire import Frame, FrameDecoder, Reader, string

LIMIT = 64
OPTIONS = bytes.fromhex("04 00 0001 05 00000000")
QUERY = bytes.fromhex("04 02 7fff 07 00000003") + b"abc"
FRAMES = [Frame(0, 1, 5, b""), Frame(2, 0x7FFF, 7, b"abc")]


def decode(data, step):
    decoder, frames = FrameDecoder(LIMIT), []
    for start in range(0, len(data), step):
        decoder.feed(data[start : start + step])
        frames += decoder
    return frames


def of_size(size):
    return bytes.fromhex("04 00 0009 07") + (size - 9).to_bytes(4) + bytes(size - 9)


steps = pytest.mark.parametrize("step", [1, 2, 10, 1_000])


@steps
def test_frames_come_out_whole(step):
    assert decode(OPTIONS + QUERY, step) == FRAMES


def test_trailing_data_waits_for_the_rest():
    for cut in range(len(QUERY)):
        decoder = FrameDecoder(LIMIT)
        decoder.feed(OPTIONS + QUERY[:cut])
        assert list(decoder) == FRAMES[:1]
        decoder.feed(QUERY[cut:])
        assert list(decoder) == FRAMES[1:]


def test_frames_not_taken_are_kept():
    decoder = FrameDecoder(LIMIT)
    decoder.feed(OPTIONS + QUERY)
    assert [next(iter(decoder)), *decoder] == FRAMES


@steps
def test_an_oversized_frame_is_refused_and_skipped(step):
    largest, refusal, *rest = decode(of_size(LIMIT) + of_size(LIMIT + 1) + OPTIONS + QUERY, step)
    assert len(largest.body) == LIMIT - 9
    assert (refusal.stream, type(refusal.error), refusal.fatal) == (9, InvalidRequest, False)
    assert rest == FRAMES


def test_an_oversized_frame_is_refused_on_its_header_alone():
    [refusal] = decode(bytes.fromhex("04 00 0001 07 ffffffff"), 9)
    assert "Request is too big" in refusal.error.message


@pytest.mark.parametrize("version", [2, 6, 0x42, 0x84])
def test_another_version_is_fatal(version):
    [refusal] = decode(bytes([version]) + OPTIONS[1:], 9)
    assert (refusal.stream, refusal.fatal) == (0 if version == 2 else FRAMES[0].stream, True)
    assert refusal.error.message.startswith(f"Invalid or unsupported protocol version ({version})")


def test_a_connection_keeps_its_first_version():
    first, refusal = decode(OPTIONS + b"\5" + OPTIONS[1:], 18)
    assert (first, refusal.fatal) == (FRAMES[0], True)
    assert refusal.error.message.startswith("Invalid message version. Got 5/v5")


@pytest.mark.parametrize("body", ["", "000000", "00000002 61", "ffffffff 61", "00000001 ff"])
def test_a_broken_string_is_a_protocol_error(body):
    with pytest.raises(ProtocolError):
        Reader(bytes.fromhex(body)).long_string()


def test_a_long_message_is_cut_between_characters():
    assert Reader(string("é" * 40_000)).string() == "é" * 32_767
