"""The supervisor: it runs the stations, the worker and the web server, each in a process of its own."""
