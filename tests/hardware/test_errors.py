import pytest

from farmcam.hardware.errors import DeviceError, redact


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("rtsp://admin:s3cret@cam:554/live", "rtsp://***@cam:554/live"),
        (
            "cannot open 'rtsp://admin:p@ss/w0rd@cam/live': refused",
            "cannot open 'rtsp://***@cam/live': refused",
        ),
        ("rtsp://cam/live?user=a&password=s3cret&channel=1", "rtsp://cam/live?user=a&password=***&channel=1"),
        ("rtsp://cam/user=admin_password=s3cret_channel=1", "rtsp://cam/user=admin_password=***"),
        ("postgresql://a:b@db/x and mqtt://c:d@broker", "postgresql://***@db/x and mqtt://***@broker"),
        ("rtsp://cam/live, tell farmer@example.org", "rtsp://cam/live, tell farmer@example.org"),
    ],
)
def test_passwords_in_urls_are_starred_out(text, shown):
    assert redact(text) == str(DeviceError(text)) == shown
