"""A camera that stays where it is: every Nth frame, in short segments."""

from farmcam.capture.devices import FixedDevices, blame
from farmcam.capture.every_nth import EveryNth
from farmcam.capture.glance import Glance
from farmcam.capture.liveness import Liveness
from farmcam.capture.manifest import Ending
from farmcam.capture.run import StationRun
from farmcam.capture.shift import Shift
from farmcam.capture.spool import CaptureWriter
from farmcam.hardware.errors import EndOfFootage
from farmcam.hardware.frames import Frame
from farmcam.settings import FixedStation


class FixedRun(StationRun):
    def __init__(self, shift: Shift, station: FixedStation, devices: FixedDevices) -> None:
        super().__init__(shift)
        self._station, self._camera = station, devices.camera
        self._liveness = Liveness()
        self._last_kept: Glance | None = None
        self._segment: CaptureWriter | None = None
        self._began_s = 0.0

    def watch(self) -> None:
        ending: Ending = "fault"
        every_nth = EveryNth(self._station.every_nth_frame)
        try:
            with self.using("camera", self._camera):
                while not self.shift.is_over:
                    self.shift.beat()
                    with blame("camera"):
                        frame = self._camera.grab()
                    if frame.at_s - self._began_s >= self._station.segment_s:
                        self._publish("complete")
                    if every_nth.picks(frame):
                        self._keep(frame)
            ending = "stopped"
        except EndOfFootage:
            ending = "complete"
            raise
        finally:
            self._publish(ending)

    def _keep(self, frame: Frame) -> None:
        glance = self._liveness.fresh(frame)
        if glance is None:
            return
        jpeg = frame.jpeg()
        if not glance.repeats(self._last_kept):
            if self._segment is None:
                self._segment, self._began_s = self.shift.begin(self._station, frame.at_s), frame.at_s
            self._segment.add(jpeg, frame.at_s - self._began_s)
            self._last_kept = glance
        self.shift.working()
        self.shift.show(jpeg)

    def _publish(self, ending: Ending) -> None:
        segment, self._segment = self._segment, None
        if segment is not None:
            segment.publish(ending)
