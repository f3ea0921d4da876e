"""Lets plain pytest run a lab's tests."""
