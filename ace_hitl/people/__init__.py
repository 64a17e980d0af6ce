"""Faces for humans. Each goes through `Hitl`, and holds no rule of its own."""
