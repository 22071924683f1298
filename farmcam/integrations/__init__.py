"""Data that goes out by itself: MQTT, and messages through Apprise. All of it is off until configured."""
