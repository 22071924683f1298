"""What USB and network cameras share: they are read all the time, so that no frame waits in a queue."""

import time
from abc import abstractmethod
from collections.abc import Generator

from farmcam.hardware.contracts import Camera, DepthCamera, DepthFrame, DeviceError, Frame
from farmcam.hardware.reader import Reader

# A frame older than this is not live. Above the delay of a busy network, and a third of a cow's passage.
MAX_AGE_S = 1.0


class LiveCamera(Camera):
    def __init__(self, name: str, timeout_s: float) -> None:
        self._name = name
        self._timeout_s = timeout_s
        self._reader: Reader[Frame] | None = None
        self._withheld_because: str | None = None

    @abstractmethod
    def _frames(self) -> Generator[Frame | None]:
        """Open the device and yield its frames; None for one that is withheld."""

    def open(self) -> None:
        self.close()
        self._withheld_because = None
        self._reader = Reader(self._name, self._frames, keep=1)
        try:
            self._wait(2 * self._timeout_s)  # To connect, and then to see a key frame.
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        if self._reader:
            self._reader.stop(timeout_s=2)
        self._reader = None

    def grab(self) -> Frame:
        return self._wait(self._timeout_s)

    def _wait(self, timeout_s: float) -> Frame:
        if self._reader is None:
            raise DeviceError(f"{self._name}: not open")
        deadline = time.monotonic() + timeout_s
        while (left_s := deadline - time.monotonic()) > 0:
            frame = self._reader.take(left_s)
            if frame and time.monotonic() - frame.at_s <= MAX_AGE_S:
                return frame
        cause = self._withheld_because or "check its cable and power"
        raise DeviceError(f"{self._name}: no live frame for {timeout_s:g} s; {cause}")


class ColourOnly(DepthCamera):
    """Lets a lane use a plain camera."""

    def __init__(self, camera: Camera) -> None:
        self._camera = camera

    def open(self) -> None:
        self._camera.open()

    def close(self) -> None:
        self._camera.close()

    def trigger(self) -> DepthFrame:
        return DepthFrame(self._camera.grab())
