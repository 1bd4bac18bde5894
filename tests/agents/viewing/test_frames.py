import numpy as np
import pytest
from PIL import Image

from agents.runs.errors import RunError
from agents.viewing.frames import FrameConverter

RGB = np.random.default_rng(0).integers(256, size=(7, 9, 3), dtype=np.uint8)
GREY = RGB[..., [0, 0, 0]]
RGBA = np.dstack([RGB, np.full((7, 9), 255, np.uint8)])
INDEXED = Image.fromarray(np.arange(7 * 9, dtype=np.uint8).reshape(7, 9))
INDEXED.putpalette(RGB.tobytes())  # Pillow's own quantizer may merge colours.
FORMS = {
    "fractions": (RGB / 255, RGB),
    "half precision": (np.float16(RGB / 255), RGB),
    "floats to 255": (np.float32(RGB), RGB),
    "wide integers": (RGB.astype(np.int64), RGB),
    "lists": (RGB.tolist(), RGB),
    "lists of fractions": ((RGB / 255).tolist(), RGB),
    "alpha": (RGBA, RGB),
    "fractions with an alpha of 255": (np.dstack([RGB / 255, RGBA[..., 3]]), RGB),
    "grey": (RGB[..., 0], GREY),
    "grey with a channel": (RGB[..., :1] / 255, GREY),
    "grey with alpha": (RGBA[..., [0, 3]], GREY),
    "truth values": (RGB[..., 0] > 99, (GREY > 99) * 255),
    "channels first": (np.moveaxis(RGB, 2, 0), RGB),
    "a list of frames": ([GREY, RGB], RGB),
    "flipped": (RGB[::-1], RGB[::-1]),
    "an image with a palette": (INDEXED, RGB),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_a_picture_gives_the_same_bytes(form, caplog):
    rendered, expected = FORMS[form]
    frame = FrameConverter()(rendered)
    np.testing.assert_array_equal(frame, np.uint8(expected), strict=True)
    assert frame.flags.c_contiguous
    assert not np.shares_memory(frame, RGB)
    assert not caplog.text


def test_a_dark_frame_among_floats_to_255_stays_dark():
    convert = FrameConverter()
    convert(np.float32(RGB))
    assert convert(np.ones((7, 9, 3))).max() == 1


def test_colours_out_of_range_are_clipped_with_one_warning(caplog):
    convert = FrameConverter()
    assert convert([[-0.5, 0.2, 1.3, np.nan, np.inf]])[0, :, 0].tolist() == [0, 51, 255, 0, 255]
    assert convert([[-5, 1, 256, 300, 7]])[0, :, 0].tolist() == [0, 1, 255, 255, 7]
    assert caplog.text.count("clipped") == 1


def test_a_frame_of_another_size_is_fitted_without_distortion(caplog):
    convert = FrameConverter()
    convert(np.zeros((10, 30, 3), np.uint8))
    frame = convert(np.full((5, 5, 3), 200, np.uint8))
    assert frame[..., 0].tolist() == [[0] * 10 + [200] * 10 + [0] * 10] * 10
    assert "frames of 5x5" in caplog.text


@pytest.mark.parametrize(
    "rendered",
    [None, True, "text", [], np.array([]), np.zeros((0, 4, 3)), np.zeros((9, 9, 9)), (RGB, 1), {}],
)
def test_what_is_no_picture_advises_novideo(rendered):
    with pytest.raises(RunError, match=r"no picture.*--novideo"):
        FrameConverter()(rendered)
