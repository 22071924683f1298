import pytest

from tests.hardware.rtsp_server import RtspServer
from tests.hardware.support import need_typelib, write_video


@pytest.fixture(scope="session")
def h264_file(tmp_path_factory):
    options = {"g": "5", "bf": "0", "preset": "ultrafast"}
    return write_video(tmp_path_factory.mktemp("video") / "lane.mp4", 1000, options=options)


@pytest.fixture(scope="session")
def mjpeg_file(tmp_path_factory):
    return write_video(tmp_path_factory.mktemp("video") / "rail.avi", 300, "mjpeg")


@pytest.fixture(scope="session")
def rtsp_server(h264_file):
    need_typelib("GstRtspServer", "1.0", "gir1.2-gst-rtsp-server-1.0 gstreamer1.0-plugins-good")
    server = RtspServer(h264_file)
    server.start()
    yield server
    server.stop()
