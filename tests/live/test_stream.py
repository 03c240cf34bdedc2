"""Every server here is the test's own, on a loopback port that the system chose."""

import socket
import struct
from contextlib import closing
from importlib import import_module

import numpy as np
import pyigtl
import pytest

import napari_trusseg as ts
from napari_trusseg.live import link
from napari_trusseg.live.messages import Address, pack_frame, receive
from napari_trusseg.live.player import Player
from napari_trusseg.measure.agreement import dice

PATIENCE_SECONDS = 20


@pytest.fixture(autouse=True)
def _quick_retries(monkeypatch):
    monkeypatch.setattr(link, "RETRY_SECONDS", 0.01)


class Scanner:
    """A server that sends what the test says, and a stream that is connected to it."""

    def __init__(self, server, **options):
        self.server = server
        self.stream = ts.LiveStream(f"127.0.0.1:{server.getsockname()[1]}", **options)
        self.items = iter(self.stream)
        self.accept()

    def accept(self):
        assert next(self.items).text.startswith("Connected")
        self.client, _ = self.server.accept()
        self.client.settimeout(PATIENCE_SECONDS)

    def show(self, *messages):
        self.client.sendall(b"".join(messages))
        return next(self.items)


@pytest.fixture
def scanner():
    made = []
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(PATIENCE_SECONDS)
        yield lambda **options: made.append(Scanner(server, **options)) or made[-1]
        for each in made:
            each.items.close()
            each.client.close()


@pytest.fixture
def frame(phantom):
    return pack_frame(phantom.scan.pixels, phantom.scan.spacing, "Image")


def test_a_mask_goes_back_in_the_frames_own_place(scanner, phantom):
    matrix = np.array([[0, 0.4, 0, 5], [-0.3, 0, 0, 7], [0, 0, 1, 9], [0, 0, 0, 1]])
    sent = pyigtl.ImageMessage(phantom.scan.pixels[None], matrix, "ras", 12.5, "Image")
    own = scanner(send_mask=True)
    result = own.show(pyigtl.TransformMessage(np.eye(4)).pack(), sent.pack())
    assert result.scan.spacing == (0.4, 0.3)

    packed = receive(own.client)
    answer = pyigtl.ImageMessage()
    answer.unpack(packed.header, packed.body)
    assert result.found
    np.testing.assert_array_equal(answer.image[0], result.mask)
    np.testing.assert_allclose(answer.ijk_to_world_matrix, matrix, atol=1e-4)
    assert (answer.device_name, answer.world_coordinate_system) == ("Prostate", "ras")
    assert answer.timestamp == pytest.approx(12.5)


@pytest.mark.parametrize(("given", "spacing"), [(None, None), (0.4, (0.4, 0.4))])
def test_a_streams_spacing_of_one_is_no_calibration(scanner, phantom, given, spacing):
    result = scanner(spacing=given).show(pyigtl.ImageMessage(phantom.scan.pixels).pack())
    assert (result.found, result.scan.spacing) == (True, spacing)


@pytest.mark.parametrize("form", ["colour", "big-endian"])
def test_other_kinds_of_pixel_are_read(scanner, phantom, form):
    pixels = phantom.scan.pixels[None]
    if form == "colour":
        message = pyigtl.ImageMessage(np.stack([pixels] * 3, axis=-1)).pack()
    else:
        message = bytearray(pyigtl.ImageMessage(pixels.astype("u2").byteswap()).pack())
        message[58 + 4] = 1  # the image header's byte order
    np.testing.assert_array_equal(scanner().show(message).scan.pixels, phantom.scan.pixels)


def test_the_newest_frame_wins():
    frames = [pack_frame(np.full((16, 16), grey, "u1"), None, "Image") for grey in range(5)]
    with (
        socket.create_server(("127.0.0.1", 0)) as server,
        closing(link.Link(Address(*server.getsockname()), None)) as own,
    ):
        with server.accept()[0] as client:
            client.sendall(b"".join(frames))
        with server.accept()[0]:  # it comes back only when it has read them all
            connected, image, lost = (own.take(PATIENCE_SECONDS) for _ in range(3))
    assert (connected.is_connected, image.body[-1], lost.is_connected) == (True, 4, False)


def test_a_lost_connection_is_reported_and_made_again(scanner, frame):
    own = scanner()
    own.client.sendall(frame[:1000])
    own.client.close()
    assert "was lost" in next(own.items).text
    own.accept()
    assert own.show(frame).found


def test_a_silent_connection_counts_as_lost(scanner, monkeypatch):
    monkeypatch.setattr(link, "SILENCE_SECONDS", 0.2)
    assert "Nothing came" in next(scanner().items).text


def test_a_server_that_starts_late_is_waited_for(frame):
    with socket.socket() as server:
        server.bind(("127.0.0.1", 0))
        with closing(iter(ts.LiveStream(f"127.0.0.1:{server.getsockname()[1]}"))) as items:
            assert "There is no connection" in next(items).text
            server.listen()
            assert next(items).is_connected


@pytest.mark.parametrize(
    ("message", "words"),
    [
        (b"Some other program's greeting. " * 2, "not OpenIGTLink"),
        (struct.pack(">H12s20sIIQQ", 1, b"IMAGE", b"", 0, 0, 2**40, 0), "64 MB"),
        (struct.pack(">H12s20sIIQQ", 1, b"IMAGE", b"", 0, 0, 3, 0) + b"abc", "damaged"),
        (pyigtl.ImageMessage(np.zeros((20, 20, 20), "u1")).pack(), "not volumes"),
        (pack_frame(np.zeros((4, 4), "u1"), None, "Image"), "16 rows"),
    ],
    ids=["other", "huge", "damaged", "volume", "tiny"],
)
def test_what_is_no_frame_is_reported(scanner, message, words):
    assert words in scanner().show(message).text


def test_only_the_named_device_is_followed(scanner, phantom, frame):
    own = scanner(device="Image")
    assert "not 'Camera'" in own.show(pack_frame(0 * phantom.scan.pixels, None, "Camera")).text
    assert own.show(frame).found


def test_a_frozen_frame_outlasts_the_stream_and_takes_pins(scanner, phantom, frame):
    own = scanner()
    with pytest.raises(ts.TrussegError, match="No frame"):
        own.stream.freeze()
    own.show(frame)
    own.show(frame)
    frozen = own.stream.freeze()
    own.show(pack_frame(0 * phantom.scan.pixels, None, "Image"))
    own.stream.stop()
    assert list(own.items) == []
    assert own.client.recv(1) == b""  # it has hung up, and sent no mask unasked

    assert dice(frozen.mask, phantom.mask) > 0.92
    pin = frozen.outline.vertices[16] + 8 * frozen.outline.normals[16]
    assert np.linalg.norm(frozen.refit([pin]).outline.vertices - pin, axis=1).min() < 3


@pytest.mark.parametrize("text", ["", "host", ":80", "host:0", "host:99999", "a:1/b", "a@b:1"])
def test_an_address_needs_a_host_and_a_port(text):
    with pytest.raises(ts.TrussegError, match="HOST:PORT"):
        Address.parse(text)


def test_a_player_listens_on_loopback_and_refuses_a_port_in_use(phantom):
    with Player(phantom.scan, port=0) as player:
        assert player.address.host == "127.0.0.1"
        with pytest.raises(ts.TrussegError, match="Choose another"):
            Player(phantom.scan, player.address.port)


def test_the_live_command_follows_the_simulators(trusseg, monkeypatch):
    simulate = import_module("napari_trusseg.cli.simulate")
    printed = []

    def follow_and_interrupt():
        address = printed[0].split("`")[1].split()[-1]
        printed.append(trusseg(f"live {address} --frames 3 --send-mask"))
        raise KeyboardInterrupt

    monkeypatch.setattr(simulate, "say", printed.append)
    monkeypatch.setattr(simulate, "_wait", follow_and_interrupt)
    trusseg("simulate --serve --port 0 --rows 120 --columns 160")
    assert "Frame 3: ok" in printed[1]
    assert "mm², width" in printed[1]
    assert "--out" in trusseg("simulate", status=1)
