"""Networks and their losses. Every detector is assembled from these parts by `detector_net`."""
