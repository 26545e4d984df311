"""Checkpoints: consistent copies of a home, to restore or to move to other stores."""
