"""Drills: an app is started, and a person takes it through gates that are ordinary events."""
