"""The end marker is found however the stream is cut up."""

import io

import pytest

from rig.streams import copy_to_marker


class Trickle(io.BytesIO):
    def __init__(self, data, size):
        super().__init__(data)
        self.size = size

    def read1(self, _):
        return self.read(self.size)


@pytest.mark.parametrize("size", [1, 2, 3, 7, 100])
@pytest.mark.parametrize(
    ("stream", "copied", "rest"),
    [
        (b"a~e~en\0~~end 3 0\nlate", b"a~e~en\0~", b" 3 0"),
        (b"cut off~en", b"cut off~en", None),
    ],
)
def test_copy_to_marker(size, stream, copied, rest):
    output = bytearray()
    assert copy_to_marker(Trickle(stream, size), b"~end", output.extend) == rest
    assert output == copied
