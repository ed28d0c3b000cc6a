"""Checkpoints: `save` and `restore`, the `file` format, and saving in the `background`."""
