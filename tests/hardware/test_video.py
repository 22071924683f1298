import os

import av
import numpy as np
import pytest

from farmcam.hardware.video import VideoError, VideoFile
from tests.hardware.support import SIZE, number_in, write_video

B_FRAMES = "keyint=25:min-keyint=25:bframes=3:b-adapt=0:scenecut=0"
KINDS = {
    "b-frames.mp4": ("libx264", {"x264-params": B_FRAMES}),
    "open-groups.mkv": ("libx264", {"x264-params": f"{B_FRAMES}:open-gop=1"}),
    "rolling-refresh.mp4": ("libx264", {"x264-params": "keyint=25:intra-refresh=1:bframes=0:scenecut=0"}),
    "recorder.ts": ("libx264", {"x264-params": B_FRAMES}),
    "raw.h264": ("libx264", {"x264-params": B_FRAMES}),
    "b-frames.avi": ("libx264", {"x264-params": B_FRAMES}),
    "mpeg4.mov": ("mpeg4", {"g": "12", "bf": "2"}),
    "mjpeg.avi": ("mjpeg", {}),
    "mjpeg.mkv": ("mjpeg", {}),
}


@pytest.mark.parametrize("name", KINDS)
def test_every_nth_frame_is_the_one_that_decoding_them_all_gives(tmp_path, name):
    video = VideoFile(write_video(tmp_path / name, 121, *KINDS[name]))
    every = list(video.frames())
    assert video.size == SIZE
    assert [number_in(frame.bgr()) for frame in every] == list(range(121))
    for every_nth in (7, 24, 40, 500):
        kept = list(video.frames(every_nth))
        assert [frame.number for frame in kept] == list(range(0, 121, every_nth))
        assert all(np.array_equal(frame.bgr(), every[frame.number].bgr()) for frame in kept)
        assert [frame.at_s for frame in kept] == pytest.approx(
            [f.number / video.fps for f in kept], abs=0.002
        )


def test_a_title_in_another_encoding_is_no_obstacle(tmp_path):
    path = write_video(tmp_path / "titled.avi", 3, "mjpeg")
    assert b"Lavf" in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(b"Lavf", "Kühe".encode("latin-1")))
    assert len(list(VideoFile(path).frames())) == 3


def test_mjpeg_frames_are_the_files_own_bytes(mjpeg_file):
    with av.open(str(mjpeg_file)) as container:
        packets = [bytes(packet) for packet in container.demux(video=0) if packet.size]
    assert [frame.jpeg() for frame in VideoFile(mjpeg_file).frames(40)] == packets[::40]


@pytest.mark.parametrize("every_nth", [1, 40])
@pytest.mark.parametrize(
    ("name", "codec", "layout"),
    [
        ("index-last.mp4", "libx264", {}),
        ("index-first.mp4", "libx264", {"movflags": "faststart"}),
        ("cut.mkv", "libx264", {}),
        ("cut.avi", "mjpeg", {}),
        ("cut.mov", "mjpeg", {"movflags": "faststart"}),
    ],
)
def test_a_truncated_file_is_refused_by_name(tmp_path, name, codec, layout, every_nth):
    path = write_video(tmp_path / name, 150, codec, container_options=layout)
    os.truncate(path, path.stat().st_size * 2 // 3)
    with pytest.raises(VideoError, match=rf"{name}: .*truncated"):
        list(VideoFile(path).frames(every_nth))


@pytest.mark.parametrize("content", [b"", b"not a video", bytes(range(256)) * 40, None, "folder", "pipe"])
def test_what_is_not_a_video_is_refused_by_name(tmp_path, content):
    path = tmp_path / "clip.mp4"
    if isinstance(content, bytes):
        path.write_bytes(content)
    elif content:
        path.mkdir() if content == "folder" else os.mkfifo(path)
    with pytest.raises(VideoError, match=r"clip\.mp4: [^\n]+$"):
        list(VideoFile(path).frames())


def test_a_text_file_is_not_a_video(tmp_path):
    (tmp_path / "notes.txt").write_text("cows in the yard\n" * 200)
    with pytest.raises(VideoError, match=r"notes\.txt: not a video"):
        VideoFile(tmp_path / "notes.txt")
