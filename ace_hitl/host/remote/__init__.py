"""The caller's side of `ACE_HITL_URL`. It needs only the base install."""
