"""Cameras that stream: a file, USB and RTSP."""
