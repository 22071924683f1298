"""GStreamer's RTSP server on loopback, in a process that can be stopped, frozen and started again."""

import signal
import subprocess
import sys

USER, PASSWORD = "farmer", "hayl0ft"


class RtspServer:
    """Serves an H.264 file at /h264 and a test pattern at /mjpeg."""

    def __init__(self, video):
        self.video, self.port = video, 0

    def url(self, path="h264", password=PASSWORD):
        return f"rtsp://{USER}:{password}@127.0.0.1:{self.port}/{path}"

    def start(self):
        command = [sys.executable, "-P", __file__, str(self.video), str(self.port)]
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
        self.port = int(self.process.stdout.readline())

    def stop(self):
        self.process.kill()
        self.process.communicate()

    def freeze(self, is_frozen=True):
        self.process.send_signal(signal.SIGSTOP if is_frozen else signal.SIGCONT)


def serve(video, port):
    import gi

    gi.require_version("Gst", "1.0")
    gi.require_version("GstRtspServer", "1.0")
    from gi.repository import GLib, Gst
    from gi.repository import GstRtspServer as Rtsp

    Gst.init(None)
    server = Rtsp.RTSPServer(address="127.0.0.1", service=port)
    auth, token = Rtsp.RTSPAuth(), Rtsp.RTSPToken()
    token.set_string("media.factory.role", "viewer")
    auth.add_basic(Rtsp.RTSPAuth.make_basic(USER, PASSWORD), token)
    server.set_auth(auth)
    pipelines = {
        "/h264": f"filesrc location={video} ! qtdemux ! rtph264pay name=pay0 config-interval=-1",
        "/mjpeg": "videotestsrc is-live=true ! video/x-raw,format=I420,width=160,height=96 ! jpegenc "
        "! rtpjpegpay name=pay0",
    }
    for path, pipeline in pipelines.items():
        factory, permissions = Rtsp.RTSPMediaFactory(), Rtsp.RTSPPermissions()
        factory.set_launch(f"( {pipeline} )")
        for permission in ("media.factory.access", "media.factory.construct"):
            permissions.add_permission_for_role("viewer", permission, True)
        factory.set_permissions(permissions)
        server.get_mount_points().add_factory(path, factory)
    server.attach(None)
    print(server.get_bound_port(), flush=True)
    GLib.MainLoop().run()


if __name__ == "__main__":
    serve(*sys.argv[1:])
