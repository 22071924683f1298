"""Keeping one frame in 40 of 4K video: farmcam beside the papers' OpenCV read loop.

The footage is a pan over a simulated feed fence, with sensor noise. --video times a file of your own.
"""

import argparse
import statistics
import tempfile
import time
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np

from farmcam.hardware.cameras.usb import UsbCamera
from farmcam.hardware.settings import UsbCameraSettings
from farmcam.hardware.video import VideoFile
from farmcam.sim.barn.barn import EndlessBarn

EVERY_NTH, FPS = 40, 30
# Each is encoded once for this many frames, a whole group of pictures, and then repeated.
ENCODINGS = {
    "MJPEG": ("avi", 4, None),
    "H.264, as a camera sends it (key frame each 2 s, no B frames)": ("mp4", 60, "keyint=60:bframes=0"),
    "H.264 with B frames (key frame each 5 s)": ("mp4", 150, "keyint=150:bframes=3"),
}


def pictures(width, count):
    height, draw = width * 9 // 16, np.random.default_rng(0)
    scene = cv2.resize(EndlessBarn(width_px=960).rail_picture(40_000, 4).bgr, (2 * width, height * 2))
    noise = draw.integers(0, 16, (height + count, width, 3), np.uint8)
    for number in range(count):
        left, grain = number * width // 800, draw.integers(count)
        yield cv2.add(scene[height // 2 :, left : left + width][:height], noise[grain : grain + height])


def write_footage(path, width, frames, group, x264):
    with av.open(str(path), "w") as container:
        options = {"preset": "superfast", "x264-params": f"{x264}:scenecut=0:bitrate={width**2 // 900}"}
        stream = container.add_stream("libx264" if x264 else "mjpeg", FPS, options=options if x264 else {})
        stream.codec_context.width, stream.codec_context.height = width, width * 9 // 16
        stream.codec_context.pix_fmt = "yuv420p" if x264 else "yuvj420p"
        container.start_encoding()
        if x264:
            raw = (av.VideoFrame.from_ndarray(picture, "bgr24") for picture in pictures(width, group))
            encoded = [packet for frame in raw for packet in stream.encode(frame)] + stream.encode(None)
            packets = [(bytes(packet), packet.pts, packet.dts, packet.is_keyframe) for packet in encoded]
        else:
            jpegs = (
                cv2.imencode(".jpg", picture, (cv2.IMWRITE_JPEG_QUALITY, 90))[1]
                for picture in pictures(width, group)
            )
            packets = [(jpeg.tobytes(), number, number, True) for number, jpeg in enumerate(jpegs)]
        for first in range(0, frames, group):
            for data, pts, dts, is_key in packets:
                packet = av.Packet(data)
                packet.stream, packet.time_base, packet.duration = stream, Fraction(1, FPS), 1
                packet.pts, packet.dts, packet.is_keyframe = first + pts, first + dts, is_key
                container.mux(packet)
    return path


def read_loop(path):
    """What the papers do: read every frame, and keep each 40th."""
    capture, kept, number = cv2.VideoCapture(str(path)), [], 0
    while (frame := capture.read()[1]) is not None:
        if number % EVERY_NTH == 0:
            kept.append(frame)
        number += 1
    return kept


def as_stored(path):
    """What a station or a replay does: a camera's own JPEG is kept as it is."""
    return [frame.jpeg() if frame.is_jpeg else frame.bgr() for frame in VideoFile(path).frames(EVERY_NTH)]


def as_pixels(path):
    return [frame.bgr() for frame in VideoFile(path).frames(EVERY_NTH)]


def compare(title, path, rounds):
    video = VideoFile(path)
    is_mjpeg = next(video.frames()).is_jpeg
    ways = {"OpenCV read loop": read_loop, "farmcam, kept frames decoded": as_pixels}
    if is_mjpeg:
        ways["farmcam, kept frames as stored"] = as_stored
    wall_s, cpu_s, kept = {name: [] for name in ways}, {name: [] for name in ways}, {}
    for _ in range(rounds):
        for name, way in ways.items():
            began = time.perf_counter(), time.process_time()
            kept[way] = way(path)
            wall_s[name].append(time.perf_counter() - began[0])
            cpu_s[name].append(time.process_time() - began[1])
    size_mb = path.stat().st_size / 1e6
    print(f"{title}: {video.size[0]}x{video.size[1]}, {video.frame_count} frames, {size_mb:.0f} MB")
    base_wall_s, base_cpu_s = (statistics.median(times["OpenCV read loop"]) for times in (wall_s, cpu_s))
    for name in ways:
        wall, cpu = statistics.median(wall_s[name]), statistics.median(cpu_s[name])
        print(
            f"  {name:32} {wall:6.2f} s ({min(wall_s[name]):.2f} to {max(wall_s[name]):.2f}), "
            f"{base_wall_s / wall:5.1f}x;  CPU {cpu:6.2f} s, {base_cpu_s / cpu:5.1f}x"
        )
    pairs = zip(kept[read_loop], kept[as_pixels], strict=True)
    worst = max(cv2.absdiff(theirs, ours).mean() for theirs, ours in pairs)
    print(f"  both keep {len(kept[as_pixels])} frames, which differ by at most {worst:.2f} levels on average")


def live(path, width, seconds):
    """The USB driver, fed from the file at a camera's pace."""
    with UsbCamera(UsbCameraSettings(device=str(path), width=width, height=width * 9 // 16)) as camera:
        began, cpu_s = time.perf_counter(), time.process_time()
        first = last = camera.grab().number
        while time.perf_counter() - began < seconds:
            frame = camera.grab()
            if frame.number // EVERY_NTH != last // EVERY_NTH:
                frame.jpeg()
            last = frame.number
        took_s, cpu_s = time.perf_counter() - began, time.process_time() - cpu_s
    fps = (last - first) / took_s
    print(f"  live at {fps:.1f} frames a second: {cpu_s / took_s:.1%} of a core, reading the file included")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--width", type=int, default=3840)
    parser.add_argument("--frames", type=int, default=300)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--video", type=Path)
    options = parser.parse_args()
    if options.video:
        compare(options.video.name, options.video, options.rounds)
        return
    for title, (suffix, group, x264) in ENCODINGS.items():
        with tempfile.TemporaryDirectory() as folder:
            path = write_footage(Path(folder, f"pan.{suffix}"), options.width, options.frames, group, x264)
            compare(title, path, options.rounds)
            if not x264:
                live(path, options.width, 0.8 * options.frames / FPS)


if __name__ == "__main__":
    main()
